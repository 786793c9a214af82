/*
 * A set's CPU time against the thread's own clock. With perf_event denied, this is the plain path.
 */
#include <signal.h>
#include <sys/time.h>

#include "counters/thread.h"
#include "support/sets.h"

/* Runs `work` several times. After each, the set has to lie between two readings of the clock. */
static void compare_with_clock(const char *events, void (*work)(struct perfloom_set *))
{
	struct perfloom_set *set = open_set(events, NULL);
	uint64_t before_start = thread_ns();

	assert_ok(perfloom_set_start(set));

	uint64_t after_start = thread_ns();

	for (int round = 0; round < 6; round++) {
		work(set);

		uint64_t least = thread_ns() - after_start;
		uint64_t value = value_of(set, 0);
		uint64_t most = thread_ns() - before_start;

		assert_in_range(value, pl_minus(least, CLOCK_SLACK_NS), most + CLOCK_SLACK_NS);
	}
	perfloom_set_close(set);
}

static void read_busily(struct perfloom_set *set)
{
	uint64_t end = thread_ns() + MS(2), previous = 0;

	while (thread_ns() < end) {
		for (int i = 0; i < 50; i++) {
			uint64_t value = value_of(set, 0);

			assert_true(value >= previous);
			previous = value;
		}
	}
}

static void cpu_time_follows_the_clock_and_never_falls(void)
{
	compare_with_clock("task-clock", read_busily);
	compare_with_clock("task-clock,cs,cpu-clock,task-clock", read_busily);
}

static void sleep_long(struct perfloom_set *set)
{
	nap(MS(3));
}

static void sleeps_are_left_out(void)
{
	compare_with_clock("task-clock", sleep_long);
}

/*
 * These sleeps end before the clock would ask the kernel anyway, so only the lock word shows them.
 */
static void short_sleeps_are_left_out(void)
{
	struct perfloom_set *set = start_set("task-clock", NULL);
	int too_high = 0;

	for (int round = 0; round < 20; round++) {
		uint64_t clock = thread_ns(), value = value_of(set, 0);

		nap(400 * NS_PER_US);
		value = value_of(set, 0) - value;
		too_high += value > thread_ns() - clock + 200 * NS_PER_US;
	}
	/* Stolen time can do that now and then. */
	assert_in_range(too_high, 0, 5);
	perfloom_set_close(set);
}

static void *compete(void *done)
{
	while (!READ_ONCE(*(bool *)done))
		count_down(1000);
	return NULL;
}

static void give_way(struct perfloom_set *set)
{
	read_busily(set);
	sched_yield();
}

static void time_lost_to_preemption_is_left_out(void)
{
	bool done = false;

	pin_to_cpu(0);

	pthread_t rival = start_thread(compete, &done);

	compare_with_clock("task-clock", give_way);
	PUBLISH(done, true);
	join_thread(rival);
}

static struct perfloom_set *read_by_handler;
static volatile sig_atomic_t handler_reads;

static void read_in_handler(int signal)
{
	uint64_t value;

	handler_reads += perfloom_set_read(read_by_handler, &value) == 0;
}

static void read_between_signals(struct perfloom_set *set)
{
	int before = handler_reads;

	read_by_handler = set;
	setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 500 }, { 0, 500 } }, NULL);
	while (handler_reads == before)
		read_busily(set);
	signal(SIGALRM, SIG_IGN);
	setitimer(ITIMER_REAL, &(struct itimerval){ 0 }, NULL);
	value_of(set, 0);
	signal(SIGALRM, read_in_handler);
}

static void a_signal_handler_may_interrupt_a_read_with_its_own(void)
{
	signal(SIGALRM, read_in_handler);
	compare_with_clock("task-clock", read_between_signals);
	assert_true(handler_reads >= 6);
}

static void the_fast_path_is_taken_where_perf_event_allows(void)
{
	struct perfloom_set *set = start_set("task-clock", NULL);
	bool fast = have_perf_event() && pl_tick_state.from_cpu;

	assert_int_equal(pl_self->cputime.horizon != 0, fast);
	assert_int_equal(count_perf_mappings(), fast);
	assert_int_equal(count_perf_descriptors(), 0);
	assert_int_equal(info_of(set, 0).quality, PERFLOOM_MEASURED);
	perfloom_set_close(set);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(cpu_time_follows_the_clock_and_never_falls),
		TEST(sleeps_are_left_out),
		TEST(short_sleeps_are_left_out),
		TEST(time_lost_to_preemption_is_left_out),
		TEST(a_signal_handler_may_interrupt_a_read_with_its_own),
		TEST(the_fast_path_is_taken_where_perf_event_allows),
	};

	return run_with_every_access(tests, ARRAY_SIZE(tests));
}

/* Overflow callbacks. With perf_event denied they come from a POSIX timer. */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/syscall.h>

#include "support/sets.h"

/* When a signal comes depends on the load, so tests wait for calls and then check the sums. */
static void spin_until_calls(const struct overflows *seen, uint64_t calls)
{
	uint64_t give_up = thread_ns() + 10 * NS_PER_S;

	while (READ_ONCE(seen->calls) < calls) {
		assert_true(thread_ns() < give_up);
		spin(MS(1));
	}
}

struct run {
	const char *event;
	uint64_t period;
	uint64_t calls;
	struct overflows seen;
	uint64_t at_last_call;
};

static void note_value(const struct perfloom_overflow *overflow, void *data)
{
	struct run *run = data;

	count_overflow(overflow, &run->seen);
	if (run->seen.calls == run->calls) {
		perfloom_set_stop(overflow->set);
		perfloom_set_read(overflow->set, &run->at_last_call);
	}
	errno = EILSEQ;
}

static void *take_calls(void *data)
{
	struct run *run = data;
	struct perfloom_set *set = start_watched_set(run->event, run->period, note_value, run);

	errno = EDOM;
	spin_until_calls(&run->seen, run->calls);
	assert_int_equal(errno, EDOM);
	assert_int_equal(run->seen.tid, gettid());
	assert_false(run->seen.on_several_threads);
	assert_ptr_equal(run->seen.last.set, set);
	assert_non_null(run->seen.last.context);
	assert_fails(perfloom_set_stop(set), EALREADY, "not running");
	perfloom_set_close(set);
	return NULL;
}

static void calls_come_on_the_owner_with_the_interrupted_pc(void)
{
	struct run run = { "task-clock", MS(1), 12 };

	join_thread(start_thread(take_calls, &run));
	assert_near(run.seen.periods, run.at_last_call / run.period, 2);
	assert_true(run.seen.in_count_down >= run.calls / 2);
}

static void cycles_overflow_whether_counted_or_estimated(void)
{
	struct run run = { "cycles", pl_nominal_hz() / 500, 3 };

	take_calls(&run);
	assert_near(run.seen.periods, run.at_last_call / run.period, 1);
}

static void *take_share(void *data)
{
	struct overflows seen = { 0 };
	uint64_t start = thread_ns();
	struct perfloom_set *set = start_watched_set("task-clock", MS(1), count_overflow, &seen);
	uint64_t started = thread_ns();

	spin(MS(20));

	uint64_t least = thread_ns() - started;

	spin_until_calls(&seen, seen.calls + 1);
	perfloom_set_close(set);
	assert_in_range(seen.periods, least / MS(1) - 2, (thread_ns() - start) / MS(1) + 2);
	assert_int_equal(seen.tid, gettid());
	assert_false(seen.on_several_threads);
	return NULL;
}

static void equal_threads_each_get_the_periods_of_their_own_time(void)
{
	pthread_t threads[4];

	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		threads[i] = start_thread(take_share, NULL);
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		join_thread(threads[i]);
}

/* If only user mode signalled, it would do so once in hundreds of periods. */
static void time_in_the_kernel_is_reported_as_it_passes(void)
{
	static char buffer[4 << 20];
	struct overflows seen = { 0 };
	int zero = open("/dev/zero", O_RDONLY);
	struct perfloom_set *set = start_watched_set("task-clock", MS(1), count_overflow, &seen);

	while (READ_ONCE(seen.calls) < 20)
		assert_true(syscall(SYS_read, zero, buffer, sizeof(buffer)) > 0);
	perfloom_set_close(set);
	close(zero);
	assert_true(seen.periods < 50 * seen.calls);
}

static void every_period_of_page_faults_is_reported(void)
{
	struct overflows seen = { 0 };
	struct perfloom_set *set = open_set("task-clock,page-faults", NULL);

	assert_ok(perfloom_set_on_overflow(set, 1, 200, count_overflow, &seen));
	assert_ok(perfloom_set_start(set));
	touch_pages(500);
	/* Neither a reset nor a stop begins the period anew. */
	assert_ok(perfloom_set_reset(set));
	assert_ok(perfloom_set_stop(set));
	touch_pages(500);
	assert_ok(perfloom_set_start(set));
	touch_pages(510);
	for (int i = 0; seen.periods < 5 && i < 1000; i++)
		spin(MS(1));
	assert_int_equal(seen.periods, 5);
	assert_int_equal(seen.last.index, 1);
	perfloom_set_close(set);
}

/* The first use of the vDSO after a fork is a fault that the kernel gives up for a signal. */
static void a_period_of_one_fault_does_not_repeat_a_fault_for_ever(void)
{
#ifdef __SANITIZE_THREAD__
	skip_because("ThreadSanitizer merges signals until the next call that it intercepts");
#endif
	struct overflows seen = { 0 };
	struct perfloom_set *set = start_watched_set("page-faults", 1, count_overflow, &seen);

	touch_pages(100);
	spin_until_calls(&seen, seen.periods < 100 ? seen.calls + 1 : 1);
	assert_ok(perfloom_set_stop(set));
	assert_in_range(seen.periods, 100, value_of(set, 0));
	assert_in_range(value_of(set, 0), 100, 100 + FAULT_SLACK);
	if (count_perf_descriptors())
		assert_true(seen.calls >= 100);
	perfloom_set_close(set);
}

static void fault_again(const struct perfloom_overflow *overflow, void *data)
{
	struct overflows *seen = data;

	count_overflow(overflow, seen);
	if (seen->calls < 1000)
		touch_pages(1);
}

static void a_callback_that_overflows_the_event_leaves_time_for_the_program(void)
{
	struct overflows seen = { 0 };
	struct perfloom_set *set = start_watched_set("page-faults", 1, fault_again, &seen);

	touch_pages(10);
	spin_until_calls(&seen, 1);
	assert_ok(perfloom_set_stop(set));
	assert_in_range(seen.calls, 1, 10 + FAULT_SLACK);
	assert_true(seen.periods >= 10);
	perfloom_set_close(set);
}

/* Each stop comes just after a period has ended, or just before, and so races with its signal. */
static void long_periods_of_time_are_exact_at_a_stop(void)
{
	for (int turn = 0; turn < 10; turn++) {
		struct overflows seen = { 0 };
		struct perfloom_set *set =
			start_watched_set("task-clock", MS(10), count_overflow, &seen);

		if (!count_perf_descriptors()) {
			perfloom_set_close(set);
			skip_because("without perf_event, the periods of the last tick are late");
		}
		while (value_of(set, 0) < MS(20) - turn % 2 * MS(1) / 20)
			continue;
		assert_ok(perfloom_set_stop(set));
		assert_int_equal(seen.periods, value_of(set, 0) / MS(10));
		perfloom_set_close(set);
	}
}

static void a_stopped_set_and_a_period_of_zero_give_no_calls(void)
{
	struct overflows seen = { 0 }, other_seen = { 0 };
	struct perfloom_set *set = start_watched_set("task-clock", MS(1), count_overflow, &seen);
	struct perfloom_set *other =
		start_watched_set("cpu-clock", MS(1), count_overflow, &other_seen);

	spin_until_calls(&seen, 1);
	assert_ok(perfloom_set_stop(set));

	uint64_t calls = seen.calls, value = value_of(set, 0);

	spin_until_calls(&other_seen, other_seen.calls + 2);
	assert_ok(perfloom_set_on_overflow(set, 0, 0, NULL, NULL));
	assert_int_equal(value_of(set, 0), value);
	assert_ok(perfloom_set_start(set));
	spin_until_calls(&other_seen, other_seen.calls + 2);
	assert_int_equal(seen.calls, calls);
	perfloom_set_close(set);
	perfloom_set_close(other);
}

static void poll_is_never_interrupted(void)
{
	struct overflows seen = { 0 };
	struct run neighbour = { "task-clock", 200 * NS_PER_US, 5 };
	struct perfloom_set *set =
		start_watched_set("task-clock,cs", 200 * NS_PER_US, count_overflow, &seen);
	pthread_t thread = start_thread(take_calls, &neighbour);

	assert_ok(perfloom_set_stop(set));
	assert_ok(perfloom_set_on_overflow(set, 1, 1, count_overflow, &seen));
	assert_ok(perfloom_set_start(set));
	for (int round = 0; round < 30 || seen.calls < 3; round++) {
		for (int i = 0; i < 20; i++)
			assert_int_equal(poll(NULL, 0, 0), 0);
		spin(100 * NS_PER_US);
		assert_int_equal(poll(NULL, 0, 1), 0);
	}
	join_thread(thread);
	perfloom_set_close(set);
}

static volatile sig_atomic_t programs_signals;

static void programs_handler(int signal)
{
	programs_signals++;
}

static void an_earlier_handler_gets_its_own_signals_and_none_of_ours(void)
{
	struct overflows seen = { 0 };

	signal(SIGURG, programs_handler);

	struct perfloom_set *set = start_watched_set("task-clock", MS(1), count_overflow, &seen);

	spin_until_calls(&seen, 2);
	assert_ok(perfloom_set_stop(set));
	spin(MS(1));
	assert_int_equal(programs_signals, 0);
	raise(SIGURG);
	assert_int_equal(programs_signals, 1);

	signal(SIGURG, programs_handler);
	assert_fails(perfloom_set_on_overflow(set, 0, MS(1), count_overflow, &seen), EBUSY,
		     "replaced");
	perfloom_set_close(set);
}

static void a_program_that_resets_its_handlers_lives(void)
{
	struct overflows seen = { 0 };
	struct perfloom_set *set = start_watched_set("task-clock", MS(1), count_overflow, &seen);

	signal(SIGURG, SIG_DFL);
	spin(MS(10));
	assert_true(value_of(set, 0) >= MS(10) - CLOCK_SLACK_NS);
	perfloom_set_close(set);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(calls_come_on_the_owner_with_the_interrupted_pc),
		TEST(cycles_overflow_whether_counted_or_estimated),
		TEST(equal_threads_each_get_the_periods_of_their_own_time),
		TEST(time_in_the_kernel_is_reported_as_it_passes),
		TEST(every_period_of_page_faults_is_reported),
		TEST(a_period_of_one_fault_does_not_repeat_a_fault_for_ever),
		TEST(a_callback_that_overflows_the_event_leaves_time_for_the_program),
		TEST(long_periods_of_time_are_exact_at_a_stop),
		TEST(a_stopped_set_and_a_period_of_zero_give_no_calls),
		TEST(poll_is_never_interrupted),
		TEST(an_earlier_handler_gets_its_own_signals_and_none_of_ours),
		TEST(a_program_that_resets_its_handlers_lives),
	};

	return run_with_every_access(tests, ARRAY_SIZE(tests));
}

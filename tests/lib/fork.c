/* Fork and exec. */
#include <signal.h>

#include "support/sets.h"

static void check_child(struct perfloom_set *parents)
{
	uint64_t values[2];

	assert_fails(perfloom_set_read(parents, values), ESTALE, "parent");
	assert_fails(perfloom_set_stop(parents), ESTALE, "parent");
	assert_fails(perfloom_set_start(parents), ESTALE, "parent");
	assert_fails(perfloom_set_reset(parents), ESTALE, "parent");
	assert_fails(perfloom_set_on_overflow(parents, 0, 0, NULL, NULL), ESTALE, "parent");

	struct perfloom_set *own = start_set("task-clock", NULL);
	uint64_t start = thread_ns();

	assert_int_equal(count_perf_descriptors(), 0);
	assert_fails(perfloom_set_read(parents, values), ESTALE, "parent");
	perfloom_set_close(parents);
	spin(MS(3));

	uint64_t value = value_of(own, 0);

	assert_near(value, thread_ns() - start, 2 * CLOCK_SLACK_NS);
	perfloom_set_close(own);
}

static void check_both_sides(pid_t (*do_fork)(void))
{
	struct overflows seen = { 0 };
	struct perfloom_set *set =
		start_watched_set("faults,task-clock", 100, count_overflow, &seen);
	pid_t child = do_fork();

	if (child == 0) {
		check_child(set);
		_exit(0);
	}
	assert_child_succeeds(child);

	uint64_t before = value_of(set, 0), periods = seen.periods;

	touch_pages(300);
	assert_in_range(value_of(set, 0) - before, 300, 300 + FAULT_SLACK);
	for (int i = 0; seen.periods < periods + 2 && i < 1000; i++)
		spin(MS(1));
	assert_true(seen.periods >= periods + 2);
	perfloom_set_close(set);
}

static void a_child_cannot_disturb_its_parent_and_counts_at_once(void)
{
	check_both_sides(fork);
}

static void the_same_holds_without_atfork_handlers(void)
{
	check_both_sides(_Fork);
}

static void the_fast_read_of_a_parents_clock_is_refused(void)
{
	struct perfloom_set *set = start_set("task-clock", NULL);
	uint64_t value = value_of(set, 0);
	pid_t child = _Fork();

	if (child == 0)
		_exit(perfloom_set_read(set, &value) != -ESTALE);
	assert_child_succeeds(child);
	perfloom_set_close(set);
}

static void *count_faults(void *unused)
{
	struct perfloom_set *set = start_set("faults,task-clock", NULL);

	touch_pages(50);
	assert_true(value_of(set, 0) >= 50);
	perfloom_set_close(set);
	return NULL;
}

static void grandchildren_and_their_threads_count(void)
{
	for (int depth = 0; depth < 3; depth++) {
		struct perfloom_set *set = start_set("task-clock", NULL);
		pid_t child = fork();
		uint64_t value;

		if (child != 0) {
			assert_child_succeeds(child);
			_exit(0);
		}
		join_thread(start_thread(count_faults, NULL));
		assert_fails(perfloom_set_read(set, &value), ESTALE, "parent");
	}
	_exit(0);
}

struct callers {
	pthread_barrier_t ready;
	bool done;
};

static void *keep_calling(void *data)
{
	struct callers *callers = data;
	const char *events = have_perf_event() ? "task-clock,faults:u,cycles" : "task-clock,cycles";

	pthread_barrier_wait(&callers->ready);
	while (!READ_ONCE(callers->done))
		perfloom_set_close(start_set(events, NULL));
	return NULL;
}

static void fork_is_safe_while_other_threads_are_inside(void)
{
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
	skip_because("a sanitizer's own allocator can stay locked in the child");
#endif
	struct callers callers = { .done = false };

	pthread_barrier_init(&callers.ready, NULL, 3);

	pthread_t threads[] = { start_thread(keep_calling, &callers),
				start_thread(keep_calling, &callers) };

	pthread_barrier_wait(&callers.ready);
	for (int round = 0; round < 20; round++) {
		pid_t child = fork();

		if (child == 0) {
			alarm(60);
			assert_int_equal(count_perf_descriptors(), 0);
			count_faults(NULL);
			_exit(0);
		}
		assert_child_succeeds(child);
	}
	PUBLISH(callers.done, true);
	join_thread(threads[0]);
	join_thread(threads[1]);
}

static void nothing_leaks_through_exec(void)
{
	need_perf_event();
	start_set("faults:u,task-clock", NULL);
	assert_true(count_perf_descriptors() > 0);
	execl("/bin/sh", "sh", "-c",
	      "fds=$(ls -l /proc/self/fd/) && case $fds in *perf_event*) exit 1; esac", NULL);
	fail_msg("cannot run sh");
}

static void exec_with_an_overflow_pending_does_no_harm(void)
{
	struct overflows seen = { 0 };
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGURG);
	pthread_sigmask(SIG_BLOCK, &signals, NULL);
	start_watched_set("task-clock", 200 * NS_PER_US, count_overflow, &seen);
	while (sigpending(&signals) == 0 && !sigismember(&signals, SIGURG))
		spin(MS(1));
	execl("/proc/self/exe", "fork", "unblock", NULL);
	fail_msg("cannot run this program again");
}

/* The program after that exec. */
static int unblock_signals(void)
{
	sigset_t none;

	sigemptyset(&none);
	pthread_sigmask(SIG_SETMASK, &none, NULL);
	spin(MS(5));
	return count_perf_descriptors() + count_timers();
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(a_child_cannot_disturb_its_parent_and_counts_at_once),
		TEST(the_same_holds_without_atfork_handlers),
		TEST(the_fast_read_of_a_parents_clock_is_refused),
		TEST(grandchildren_and_their_threads_count),
		TEST(fork_is_safe_while_other_threads_are_inside),
		TEST(nothing_leaks_through_exec),
		TEST(exec_with_an_overflow_pending_does_no_harm),
	};

	if (argc > 1)
		return unblock_signals();
	return run_with_every_access(tests, ARRAY_SIZE(tests));
}

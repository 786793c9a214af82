/* Nobody registers a thread, and nobody tells us that it ends. */
#include "support/sets.h"

/* With a watch on time and on faults, the set holds every kind of resource. */
static struct perfloom_set *start_costly_set(struct overflows *seen)
{
	struct perfloom_set *set = open_set("page-faults,task-clock", NULL);

	assert_ok(perfloom_set_on_overflow(set, 0, 1000, count_overflow, seen));
	assert_ok(perfloom_set_on_overflow(set, 1, MS(1), count_overflow, seen));
	assert_ok(perfloom_set_start(set));
	return set;
}

static void assert_nothing_is_held(void)
{
	assert_int_equal(count_perf_descriptors(), 0);
	assert_int_equal(count_perf_mappings(), 0);
	assert_int_equal(count_timers(), 0);
}

static void *leave_a_set_running(void *seen)
{
	struct perfloom_set *set = start_costly_set(seen);

	assert_true(count_perf_descriptors() + count_timers() > 0);
	touch_pages(500);
	return set;
}

static void exit_frees_resources_and_keeps_the_values(void)
{
	for (int i = 0; i < 3; i++) {
		struct overflows seen = { 0 };
		struct perfloom_set *set = join_thread(start_thread(leave_a_set_running, &seen));
		uint64_t faults = value_of(set, 0);

		assert_nothing_is_held();
		assert_in_range(faults, 500, 999);
		touch_pages(10);
		assert_int_equal(value_of(set, 0), faults);
		assert_fails(perfloom_set_start(set), EPERM, "exited");
		perfloom_set_close(set);
	}
}

static void count_while_exiting(void *result)
{
	struct perfloom_set *set = start_set("page-faults,task-clock", NULL);

	touch_pages(100);
	*(struct perfloom_set **)result = set;
}

static pthread_key_t later_key;

static void *count_in_destructor(void *result)
{
	assert_ok(try_open("task-clock", NULL));
	pthread_setspecific(later_key, result);
	return NULL;
}

static void a_destructor_that_runs_after_ours_can_still_count(void)
{
	struct perfloom_set *set = NULL;

	assert_int_equal(pthread_key_create(&later_key, count_while_exiting), 0);
	join_thread(start_thread(count_in_destructor, &set));
	assert_true(value_of(set, 0) >= 100);
	assert_nothing_is_held();
	perfloom_set_close(set);
}

struct handover {
	pthread_barrier_t opened;
	struct perfloom_set *set;
	struct overflows seen;
};

static void *hand_over_and_exit(void *data)
{
	struct handover *handover = data;

	handover->set = start_costly_set(&handover->seen);
	pthread_barrier_wait(&handover->opened);
	spin(MS(1));
	return NULL;
}

static void closing_may_race_with_the_owners_signals_and_exit(void)
{
	for (uint64_t round = 0; round < 16; round++) {
		struct handover handover = { 0 };

		pthread_barrier_init(&handover.opened, NULL, 2);

		pthread_t thread = start_thread(hand_over_and_exit, &handover);

		pthread_barrier_wait(&handover.opened);
		nap(round * 100 * NS_PER_US);
		perfloom_set_close(handover.set);
		join_thread(thread);
	}
	assert_nothing_is_held();
}

static void *count_at_once(void *ready)
{
	pthread_barrier_wait(ready);
	assert_fails(try_open("cylces", NULL), EINVAL, "did you mean");
	for (int round = 0; round < 10; round++) {
		struct perfloom_set *set = start_set("page-faults,task-clock,cycles", NULL);

		touch_pages(10);
		assert_true(value_of(set, 0) >= 10);
		perfloom_set_close(set);
	}
	return NULL;
}

static void many_threads_may_make_the_first_call_at_once(void)
{
	pthread_barrier_t ready;
	pthread_t threads[6];

	pthread_barrier_init(&ready, NULL, ARRAY_SIZE(threads));
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		threads[i] = start_thread(count_at_once, &ready);
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		join_thread(threads[i]);
	assert_nothing_is_held();
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(many_threads_may_make_the_first_call_at_once),
		TEST(exit_frees_resources_and_keeps_the_values),
		TEST(a_destructor_that_runs_after_ours_can_still_count),
		TEST(closing_may_race_with_the_owners_signals_and_exit),
	};

	return run_with_every_access(tests, ARRAY_SIZE(tests));
}

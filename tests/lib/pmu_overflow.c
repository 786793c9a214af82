/* Overflow of hardware counters. */
#include "support/loop.h"

#define PERIOD 2000000

static void *overflow_in_loop(void *event)
{
	struct overflows seen = { 0 };
	struct perfloom_set *set = start_watched_set(event, PERIOD, count_overflow, &seen);

	/*
	 * No reads in here: QEMU would raise the interrupt at the read, since it looks only then.
	 */
	for (int i = 0; READ_ONCE(seen.periods) < 20 && i < 100000; i++)
		count_down(PERIOD / 100);
	assert_ok(perfloom_set_stop(set));
	assert_int_equal(seen.periods, 20);
	assert_int_equal(value_of(set, 0) / PERIOD, 20);
	assert_true(seen.in_count_down >= seen.calls * 3 / 4);
	assert_int_equal(seen.tid, gettid());
	assert_false(seen.on_several_threads);
	assert_int_equal(info_of(set, 0).quality, PERFLOOM_MEASURED);
	perfloom_set_close(set);
	return NULL;
}

static void cycles_call_back_once_a_period(void)
{
	overflow_in_loop("cycles:u");
}

static void equal_threads_get_equal_shares_of_instructions(void)
{
	pthread_t threads[3];

	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		threads[i] = start_thread(overflow_in_loop, "instructions:u");
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		join_thread(threads[i]);
}

/* Some of these stops fall between the end of a period and its interrupt. */
static void no_period_is_owed_at_a_stop(void)
{
	static const char *const events[] = { "cycles:u", "instructions:u" };

	for (size_t i = 0; i < ARRAY_SIZE(events); i++) {
		struct overflows seen = { 0 };
		struct perfloom_set *set =
			start_watched_set(events[i], PERIOD / 20, count_overflow, &seen);

		for (uint64_t rounds = 1; rounds < PERIOD / 20; rounds += 997) {
			count_down(rounds);
			assert_ok(perfloom_set_stop(set));
			assert_int_equal(seen.periods, value_of(set, 0) / (PERIOD / 20));
			assert_ok(perfloom_set_start(set));
		}
		perfloom_set_close(set);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(cycles_call_back_once_a_period),
		TEST(equal_threads_get_equal_shares_of_instructions),
		TEST(no_period_is_owed_at_a_stop),
	};

	return run_on_pmu(tests, ARRAY_SIZE(tests));
}

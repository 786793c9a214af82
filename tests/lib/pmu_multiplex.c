/* More events than the PMU has counters. */
#include <stdio.h>

#include "support/loop.h"

#define NR_FILLERS 20

/* Instructions, and raw codes that differ, so that each needs a counter. */
static const char *too_many_events(void)
{
	static char list[512];
	char *end = stpcpy(list, "instructions:u");

	for (int i = 1; i <= NR_FILLERS; i++) {
#ifdef __x86_64__
		/* Retired branches, with a different counter mask each. */
		end += sprintf(end, ",r%02x0000c4:u", i);
#else
		/* Common events, past the one that chains two counters. */
		end += sprintf(end, ",r%x:u", 0x40 + i);
#endif
	}
	return list;
}

static uint64_t run_loop_for(uint64_t ns, struct perfloom_set *set)
{
	uint64_t end = thread_ns() + ns, rounds = 0, previous = 0;

	while (thread_ns() < end) {
		count_down(ROUNDS);
		rounds += ROUNDS;

		uint64_t value = value_of(set, 0);

		if (value != PERFLOOM_UNKNOWN) {
			assert_true(value >= previous);
			previous = value;
		}
	}
	return rounds;
}

static void a_multiplexed_count_is_scaled_and_says_so(void)
{
	struct perfloom_set *set = start_set(too_many_events(), NULL);
	uint64_t rounds = run_loop_for(MS(1000), set);

	assert_ok(perfloom_set_stop(set));
	assert_near(value_of(set, 0), 2 * rounds, rounds / 2);
	assert_int_equal(info_of(set, 0).quality, PERFLOOM_SCALED);
	for (size_t i = 1; i <= NR_FILLERS; i++)
		assert_int_not_equal(value_of(set, i), PERFLOOM_UNKNOWN);
	perfloom_set_close(set);
}

static void an_event_that_never_got_a_counter_is_unknown(void)
{
	struct perfloom_set *set = open_set(too_many_events(), NULL);
	int unknown = 0;

	/* The kernel may rotate the events in the middle of one short run, but not of all. */
	for (int attempt = 0; attempt < 20 && !unknown; attempt++) {
		assert_ok(perfloom_set_reset(set));
		assert_ok(perfloom_set_start(set));
		assert_ok(perfloom_set_stop(set));
		for (size_t i = 0; i <= NR_FILLERS; i++)
			unknown += value_of(set, i) == PERFLOOM_UNKNOWN &&
				   info_of(set, i).quality == PERFLOOM_PARTIAL;
	}
	assert_true(unknown > 0);
	perfloom_set_close(set);
}

static void multiplexing_can_be_refused(void)
{
	assert_fails(try_open(too_many_events(), OPTIONS(.flags = PERFLOOM_SET_NO_MULTIPLEX)),
		     ENOSPC, "do not fit");
	assert_int_equal(count_perf_descriptors(), 0);
}

static void a_set_that_is_crowded_later_turns_scaled(void)
{
	struct perfloom_set *crowd = open_set(too_many_events(), NULL);
	struct perfloom_set *set = start_set("instructions:u", NULL);
	uint64_t rounds = run_loop_for(MS(10), set);

	assert_int_equal(info_of(set, 0).quality, PERFLOOM_MEASURED);
	assert_ok(perfloom_set_start(crowd));
	rounds += run_loop_for(MS(1000), set);
	assert_near(value_of(set, 0), 2 * rounds, rounds / 2);
	assert_int_equal(info_of(set, 0).quality, PERFLOOM_SCALED);

	/* A stopped set makes room. */
	assert_ok(perfloom_set_stop(crowd));
	assert_ok(perfloom_set_stop(set));
	assert_ok(perfloom_set_reset(set));
	assert_ok(perfloom_set_start(set));
	count_down(10 * ROUNDS);
	assert_rounds(value_of(set, 0), 10 * ROUNDS);
	assert_int_equal(info_of(set, 0).quality, PERFLOOM_MEASURED);
	perfloom_set_close(set);
	perfloom_set_close(crowd);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_multiplexed_count_is_scaled_and_says_so),
		TEST(an_event_that_never_got_a_counter_is_unknown),
		TEST(multiplexing_can_be_refused),
		TEST(a_set_that_is_crowded_later_turns_scaled),
	};

	return run_on_pmu(tests, ARRAY_SIZE(tests));
}

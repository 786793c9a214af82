/* The times of samples as a run grows: what is written stays small, and keeps the totals. */
#include "collect/feeds/samples/timeline.h"

#include "profile/database.h"
#include "support/sets.h"

#define MOST_CELLS 4096
#define WEIGHT 1000

static uint64_t ask(struct pl_profile *profile, const char *sql)
{
	uint64_t answer;

	assert_ok(pl_profile_ask(profile, sql, &answer));
	return answer;
}

/*
 * A sample in each millisecond, with checkpoints on the way. Row 1 has a quarter of them in the
 * first half of the run, and none later. The others go to rows drawn from `nr_rows` more.
 */
static struct pl_profile *record(struct pl_timeline *timeline, uint64_t count, uint32_t nr_rows)
{
	struct pl_profile *profile;
	unsigned int seed = 1;

	*timeline = pl_timeline_for(PL_TABLE_sample_time, MOST_CELLS);
	assert_ok(pl_profile_create(&profile));
	for (uint64_t i = 0; i < count; i++) {
		uint32_t row =
			i < count / 2 && i % 4 == 0 ? 1 : 2 + (uint32_t)rand_r(&seed) % nr_rows;

		assert_ok(pl_timeline_add(timeline, i * NS_PER_MS, row, 1, WEIGHT));
		if (i % 997 == 0)
			assert_ok(pl_timeline_write(timeline, profile));
	}
	assert_ok(pl_timeline_write(timeline, profile));
	assert_ok(pl_profile_commit(profile));
	pl_timeline_free(timeline);
	assert_in_range(ask(profile, "SELECT count(*) FROM sample_time"), 1, MOST_CELLS);
	assert_int_equal(ask(profile, "SELECT sum(weight) FROM sample_time"), count * WEIGHT);
	return profile;
}

static void a_short_run_keeps_ten_milliseconds(void)
{
	struct pl_timeline timeline;
	pl_autoprofile struct pl_profile *profile = record(&timeline, 2000, 1);

	assert_int_equal(timeline.slice_ns, 10 * NS_PER_MS);
	assert_int_equal(ask(profile, "SELECT count FROM sample_time WHERE time_ns = 15000000 "
				      "AND sample_id = 1"),
			 2);
}

static void a_long_run_gets_wider_slices_and_loses_nothing(void)
{
	struct pl_timeline timeline;
	pl_autoprofile struct pl_profile *profile = record(&timeline, 400000, 3);

	assert_in_range(timeline.slice_ns, 300 * NS_PER_MS, 700 * NS_PER_MS);
	assert_int_equal(timeline.least_weight, 0);
	assert_int_equal(ask(profile, "SELECT sum(count) FROM sample_time WHERE sample_id = 1"),
			 50000);
	assert_near(ask(profile, "SELECT max(time_ns) FROM sample_time WHERE sample_id = 1"),
		    200 * NS_PER_S, timeline.slice_ns);
}

static void many_rare_stacks_are_thinned_and_keep_their_shares(void)
{
	struct pl_timeline timeline;
	pl_autoprofile struct pl_profile *profile = record(&timeline, 400000, 5000);

	assert_true(timeline.least_weight > 0);
	assert_near(ask(profile, "SELECT sum(weight) FROM sample_time WHERE sample_id = 1"),
		    50000 * WEIGHT, 4000 * WEIGHT);
	assert_near(ask(profile, "SELECT sum(weight) FROM sample_time WHERE sample_id > 2501"),
		    175000 * WEIGHT, 12000 * WEIGHT);
	assert_near(
		ask(profile, "SELECT sum(weight) FROM sample_time WHERE time_ns < 100000000000"),
		100000 * WEIGHT, timeline.slice_ns / NS_PER_MS * WEIGHT);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_short_run_keeps_ten_milliseconds),
		TEST(a_long_run_gets_wider_slices_and_loses_nothing),
		TEST(many_rare_stacks_are_thinned_and_keep_their_shares),
	};

	return run_once(tests, ARRAY_SIZE(tests));
}

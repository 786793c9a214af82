/* A count is partial once the kernel has paused its event for sampling too fast. */
#include "collect/follow/perf.h"
#include "support/sets.h"

static void only_the_throttled_event_becomes_partial(void **state)
{
	const struct {
		struct perf_event_header header;
		uint64_t time, id, stream_id;
		uint32_t pid, tid;
		uint64_t sample_time;
	} throttle = { { PERF_RECORD_THROTTLE, 0, sizeof(throttle) }, .pid = 7, .tid = 7 };
	struct pl_run run = { .plan.counters.count = 2,
			      .totals = { pl_measured(5), pl_measured(6) } };
	struct pl_perf_follower follower = { .follower.run = &run };
	struct pl_ring ring = { .data = &(struct pl_ring_source){ &follower, 0, 1 } };

	assert_ok(pl_tree_init(&run.tree, 2));

	struct pl_task *task = pl_tree_add_process(&run.tree, 7, 1, "app", 1);

	assert_non_null(task);
	task->figures[0] = task->figures[1] = pl_measured(5);
	assert_ok(pl_perf_apply(&ring, &throttle.header, 2));
	pl_perf_check(&follower);
	assert_int_equal(run.totals[0].quality, PERFLOOM_MEASURED);
	assert_int_equal(run.totals[1].quality, PERFLOOM_PARTIAL);
	assert_int_equal(task->figures[0].quality, PERFLOOM_MEASURED);
	assert_int_equal(task->figures[1].quality, PERFLOOM_PARTIAL);
	assert_int_equal(run.notes.count, 1);
	pl_run_drop_notes(&run, 0);
	pl_vec_free(&run.notes);
	pl_tree_free(&run.tree);
}

int main(void)
{
	const struct CMUnitTest tests[] = { TEST(only_the_throttled_event_becomes_partial) };

	return run_once(tests, ARRAY_SIZE(tests));
}

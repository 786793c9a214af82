/* Calls that are suspended and resumed. */
#include "regions/suspend.h"
#include "support/regions.h"

static int note_extremes(const struct perfloom_region *region, void *data)
{
	struct perfloom_region *wanted = data;

	if (strcmp(region->name, wanted->name) == 0 && region->calls) {
		wanted->min_wall_ns = region->min_wall_ns;
		wanted->max_wall_ns = region->max_wall_ns;
	}
	return 0;
}

static struct perfloom_region extremes_of(const char *name)
{
	struct perfloom_region wanted = { name };

	perfloom_regions_walk(note_extremes, &wanted);
	return wanted;
}

static void the_stretches_of_a_call_count_as_one(void)
{
	struct pl_call call = { 0 };

	perfloom_region_begin("task");
	for (int stretch = 0; stretch < 3; stretch++) {
		if (stretch)
			pl_call_resume(&call);
		assert_int_equal(pl_region_depth(), 1);
		spin(MS(10));
		pl_call_suspend(&call);
		assert_true(perfloom_regions_empty());
		spin(MS(20));
	}
	assert_int_equal(extremes_of("task").min_wall_ns, PERFLOOM_UNKNOWN);
	pl_call_finish(&call);

	struct found task = find_region("task");

	assert_int_equal(task.calls, 1);
	assert_in_range(task.cpu_ns, MS(25), MS(50));
	/* Each walk converts ticks with the best rate that is known by then. */
	assert_in_range(extremes_of("task").min_wall_ns, task.wall_ns * 99 / 100,
			task.wall_ns * 101 / 100);
	assert_in_range(extremes_of("task").max_wall_ns, task.wall_ns * 99 / 100,
			task.wall_ns * 101 / 100);
}

static void *go_on(void *call)
{
	pl_call_resume(call);
	spin(MS(5));
	pl_call_suspend(call);
	pl_call_finish(call);
	return NULL;
}

static void a_call_can_go_on_in_another_thread(void)
{
	struct pl_call call = { 0 };

	perfloom_region_begin("moved");
	pl_call_suspend(&call);
	join_thread(start_thread(go_on, &call));

	struct found moved = find_region("moved");

	assert_int_equal(moved.count, 2);
	assert_int_equal(moved.calls, 1);
	assert_int_equal(moved.open, 0);
	assert_true(moved.wall_ns >= MS(4));
	assert_int_equal(extremes_of("moved").min_wall_ns, PERFLOOM_UNKNOWN);
}

static void past_the_deepest_region_the_stack_stays_balanced(void)
{
	struct pl_call call = { 0 };

	for (int i = 0; i <= PERFLOOM_MAX_REGION_DEPTH; i++)
		perfloom_region_begin("deep");
	pl_call_suspend(&call);
	assert_int_equal(pl_region_depth(), PERFLOOM_MAX_REGION_DEPTH);
	pl_call_resume(&call);
	for (int i = 0; i <= PERFLOOM_MAX_REGION_DEPTH; i++)
		assert_ok(perfloom_region_end("deep"));
	assert_int_equal(pl_region_depth(), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(the_stretches_of_a_call_count_as_one),
		TEST(a_call_can_go_on_in_another_thread),
		TEST(past_the_deepest_region_the_stack_stays_balanced),
	};

	return run_with_every_access(tests, ARRAY_SIZE(tests));
}

/* Start, stop, reset and read, on page faults: the one event that a test can make to order. */
#include <stdio.h>

#include "support/sets.h"

#define assert_faults(set, count) assert_in_range(value_of(set, 0), count, (count) + FAULT_SLACK)

static void a_set_opens_stopped_at_zero(void)
{
	struct perfloom_set *set = open_set("page-faults,task-clock,cs", NULL);

	touch_pages(100);
	assert_int_equal(perfloom_set_size(set), 3);
	for (size_t i = 0; i < 3; i++)
		assert_int_equal(value_of(set, i), 0);
	perfloom_set_close(set);
}

static void stop_keeps_the_values_and_start_goes_on(void)
{
	struct perfloom_set *set = start_set("page-faults", NULL);

	touch_pages(100);
	assert_ok(perfloom_set_stop(set));

	uint64_t at_stop = value_of(set, 0);

	assert_faults(set, 100);
	touch_pages(100);
	assert_int_equal(value_of(set, 0), at_stop);
	assert_ok(perfloom_set_start(set));
	touch_pages(100);
	assert_faults(set, at_stop + 100);
	perfloom_set_close(set);
}

static void reset_makes_zero_and_keeps_the_state(void)
{
	struct perfloom_set *set = start_set("page-faults", NULL);

	touch_pages(100);
	assert_faults(set, 100);
	assert_ok(perfloom_set_reset(set));
	touch_pages(50);
	assert_faults(set, 50);
	assert_ok(perfloom_set_stop(set));
	assert_ok(perfloom_set_reset(set));
	touch_pages(50);
	assert_int_equal(value_of(set, 0), 0);
	perfloom_set_close(set);
}

static void several_sets_on_a_thread_are_independent(void)
{
	struct perfloom_set *outer = start_set("page-faults,task-clock", NULL);

	touch_pages(1000);

	struct perfloom_set *inner = start_set("page-faults", NULL);

	touch_pages(100);
	assert_faults(inner, 100);
	assert_ok(perfloom_set_stop(outer));
	assert_in_range(value_of(outer, 0), 1100, 1100 + 4 * FAULT_SLACK);
	assert_ok(perfloom_set_reset(outer));
	perfloom_set_close(outer);
	touch_pages(100);
	assert_faults(inner, 200);
	perfloom_set_close(inner);
}

static void values_come_in_the_order_of_the_list(void)
{
	struct perfloom_set *set = start_set("faults,task-clock,major-faults,page-faults", NULL);
	uint64_t values[5] = { [4] = 42 };

	touch_pages(100);
	spin(MS(3));
	assert_ok(perfloom_set_read(set, values));
	assert_in_range(values[0], 100, 100 + FAULT_SLACK);
	assert_true(values[1] > MS(3) - CLOCK_SLACK_NS);
	assert_in_range(values[2], 0, FAULT_SLACK);
	assert_int_equal(values[3], values[0]);
	assert_int_equal(values[4], 42);
	perfloom_set_close(set);
}

static void perf_events_make_the_same_stopwatch(void)
{
	need_perf_event();

	struct perfloom_set *set = start_set("page-faults:u,minor-faults:u", NULL);

	touch_pages(100);
	assert_ok(perfloom_set_stop(set));
	touch_pages(100);
	assert_ok(perfloom_set_start(set));
	touch_pages(100);
	assert_faults(set, 200);
	assert_in_range(value_of(set, 1), 200, 200 + FAULT_SLACK);
	assert_true(info_of(set, 0).user_only);
	assert_int_equal(info_of(set, 0).quality, PERFLOOM_MEASURED);
	perfloom_set_close(set);
}

static uint64_t switches_in_proc(void)
{
	unsigned long long count, sum = 0;
	FILE *file = fopen("/proc/thread-self/status", "re");
	char line[256];

	assert_non_null(file);
	while (fgets(line, sizeof(line), file))
		if (strstr(line, "ctxt_switches:") && sscanf(line, "%*s %llu", &count) == 1)
			sum += count;
	fclose(file);
	return sum;
}

static void switches_match_what_proc_shows(void)
{
	struct perfloom_set *set = open_set("context-switches", NULL);
	uint64_t outer = switches_in_proc();

	assert_ok(perfloom_set_start(set));

	uint64_t start = switches_in_proc(), inner;

	while ((inner = switches_in_proc() - start) < 20)
		nap(100 * NS_PER_US);
	assert_ok(perfloom_set_stop(set));
	assert_in_range(value_of(set, 0), inner, switches_in_proc() - outer);
	perfloom_set_close(set);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_set_opens_stopped_at_zero),
		TEST(stop_keeps_the_values_and_start_goes_on),
		TEST(reset_makes_zero_and_keeps_the_state),
		TEST(several_sets_on_a_thread_are_independent),
		TEST(values_come_in_the_order_of_the_list),
		TEST(perf_events_make_the_same_stopwatch),
		TEST(switches_match_what_proc_shows),
	};

	return run_with_every_access(tests, ARRAY_SIZE(tests));
}

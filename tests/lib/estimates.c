/* Cycles without a PMU. */
#include "support/sets.h"

static void lose_the_pmu(void)
{
	if (have_pmu())
		deny_perf_event(EACCES);
}

static int refusal(void)
{
	return have_perf_event() ? ENOENT : EACCES;
}

static void cycles_are_cpu_time_at_a_steady_rate_and_say_so(void)
{
	lose_the_pmu();

	struct perfloom_set *set = open_set("cycles,task-clock", NULL);
	uint64_t early[2], late[2];

	assert_int_equal(info_of(set, 0).quality, PERFLOOM_ESTIMATED);
	assert_ok(perfloom_set_start(set));
	spin(MS(3));
	assert_ok(perfloom_set_read(set, early));
	spin(MS(3));
	assert_ok(perfloom_set_stop(set));
	assert_ok(perfloom_set_read(set, late));

	uint64_t mhz = late[0] * 1000 / late[1];

	assert_in_range(mhz, 10, 10000);
	assert_near(early[0] * 1000 / early[1], mhz, 1);
	assert_int_equal(info_of(set, 0).quality, PERFLOOM_ESTIMATED);
	assert_string_equal(info_of(set, 0).unit, "");
	assert_int_equal(info_of(set, 1).quality, PERFLOOM_MEASURED);
	perfloom_set_close(set);
}

static void cycles_alone_follow_the_clock(void)
{
	lose_the_pmu();

	struct perfloom_set *set = start_set("cycles", NULL);
	uint64_t start = thread_ns();

	spin(MS(10));

	uint64_t ns = pl_mul_div(value_of(set, 0), NS_PER_S, pl_nominal_hz());

	assert_in_range(ns, MS(10) - CLOCK_SLACK_NS, thread_ns() - start + 2 * CLOCK_SLACK_NS);
	assert_int_equal(info_of(set, 0).quality, PERFLOOM_ESTIMATED);
	perfloom_set_close(set);
}

static void strict_mode_refuses_estimates(void)
{
	lose_the_pmu();
	assert_fails(try_open("cycles", OPTIONS(.flags = PERFLOOM_SET_STRICT)), refusal(),
		     "strict");
	setenv("PERFLOOM_STRICT", "1", 1);
	assert_fails(try_open("cycles", NULL), refusal(), "PERFLOOM_STRICT");
	assert_ok(try_open("task-clock", NULL));
	setenv("PERFLOOM_STRICT", " Off\r\n", 1);
	assert_ok(try_open("cycles", NULL));
	setenv("PERFLOOM_STRICT", "0", 1);
	assert_ok(try_open("cycles", NULL));
}

static void nothing_else_is_guessed(void)
{
	lose_the_pmu();
	assert_fails(try_open("instructions", NULL), refusal(), "'instructions'");
	assert_fails(try_open("branch-misses", NULL), refusal(), "'branch-misses'");
	assert_fails(try_open("cycles:k", NULL), refusal(), "'cycles:k'");
}

static void the_cycles_of_a_cpu_are_its_busy_time(void)
{
	lose_the_pmu();

	struct perfloom_set *whole =
		start_set("cycles", OPTIONS(.target = PERFLOOM_TARGET_CPU, .id = pin_to_cpu(0)));
	struct perfloom_set *own = start_set("cycles", NULL);

	spin(MS(200));
	assert_true(value_of(whole, 0) > value_of(own, 0) / 2);
	assert_int_equal(info_of(whole, 0).quality, PERFLOOM_ESTIMATED);
	assert_fails(try_open("cycles", OPTIONS(.target = PERFLOOM_TARGET_CPU, .id = 100000)),
		     ESRCH, "no CPU");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(cycles_are_cpu_time_at_a_steady_rate_and_say_so),
		TEST(cycles_alone_follow_the_clock),
		TEST(strict_mode_refuses_estimates),
		TEST(nothing_else_is_guessed),
		TEST(the_cycles_of_a_cpu_are_its_busy_time),
	};

	return run_with_every_access(tests, ARRAY_SIZE(tests));
}

/* Cycles without a PMU. */
#include <inttypes.h>
#include <stdio.h>

#include "support/sets.h"

/* The library rounds the frequency to 10 MHz, so that every run gets the same. */
#define ROUNDING_HZ 5000000

static void lose_the_pmu(void)
{
	if (have_pmu())
		deny_perf_event(EACCES);
}

static int refusal(void)
{
	return have_perf_event() ? ENOENT : EACCES;
}

#ifdef __x86_64__
#define RATE_SLACK_PER_MILLE 3

struct instant {
	uint64_t tsc, ns;
};

/* The best of many tries, since the thread can be interrupted between the two clocks. */
static struct instant read_both_clocks(void)
{
	struct instant best = { 0 };
	uint64_t narrowest = UINT64_MAX;

	for (int i = 0; i < 100; i++) {
		uint64_t before = __builtin_ia32_rdtsc();
		uint64_t ns = pl_clock_ns(CLOCK_MONOTONIC_RAW);
		uint64_t width = __builtin_ia32_rdtsc() - before;

		if (width < narrowest) {
			narrowest = width;
			best = (struct instant){ before + width / 2, ns };
		}
	}
	return best;
}

/* The TSC runs at the nominal frequency. */
static uint64_t true_hz(void)
{
	pin_to_cpu(0);

	struct instant start = read_both_clocks();

	spin(MS(10));

	struct instant end = read_both_clocks();

	return (uint64_t)((double)(end.tsc - start.tsc) * NS_PER_S / (double)(end.ns - start.ns));
}
#else
#define RATE_SLACK_PER_MILLE 10

/* Each of these additions waits for the one before, and takes a cycle. */
static uint64_t true_hz(void)
{
	uint64_t fastest = UINT64_MAX;

	if (access("/sys/devices/system/cpu/cpu0/cpufreq", F_OK) == 0)
		skip_because("this CPU's frequency varies, so there is none to compare with");
	for (int attempt = 0; attempt < 20; attempt++) {
		uint64_t value = 1, start = pl_clock_ns(CLOCK_MONOTONIC_RAW);

		for (int i = 0; i < 200; i++)
			__asm__ volatile(".rept 1000\n add %0, %0, %0\n .endr" : "+r"(value));
		fastest = pl_min(fastest, pl_clock_ns(CLOCK_MONOTONIC_RAW) - start);
	}
	return 200 * 1000 * NS_PER_S / fastest;
}
#endif

static uint64_t cycles_in(uint64_t ns)
{
	return (uint64_t)((double)ns * (double)pl_nominal_hz() / NS_PER_S);
}

/* The other tests convert by this frequency, since the true one would bring in the rounding. */
static void the_nominal_frequency_is_the_cpus(void)
{
	uint64_t claimed = pl_nominal_hz(), hz = true_hz();

	assert_near(claimed, hz, ROUNDING_HZ + hz * RATE_SLACK_PER_MILLE / 1000);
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
	assert_true(early[1] > MS(1) && late[1] > early[1]);
	assert_near(early[0], cycles_in(early[1]), 2);
	assert_near(late[0], cycles_in(late[1]), 2);
	assert_int_equal(info_of(set, 0).quality, PERFLOOM_ESTIMATED);
	assert_string_equal(info_of(set, 0).unit, "");
	assert_int_equal(info_of(set, 1).quality, PERFLOOM_MEASURED);
	perfloom_set_close(set);
}

/* The run is long enough for the slack to be under 1% of it. */
static void cycles_alone_follow_the_clock_and_leave_out_sleep(void)
{
	lose_the_pmu();

	struct perfloom_set *set = open_set("cycles", NULL);
	uint64_t before_start = thread_ns();

	assert_ok(perfloom_set_start(set));

	uint64_t after_start = thread_ns();

	spin(MS(60));
	nap(MS(20));
	spin(MS(60));

	uint64_t least = thread_ns() - after_start;
	uint64_t cycles = value_of(set, 0);
	uint64_t most = thread_ns() - before_start;

	assert_in_range(cycles, cycles_in(least - CLOCK_SLACK_NS),
			cycles_in(most + CLOCK_SLACK_NS));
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

static uint64_t busy_ns(int cpu)
{
	FILE *file = fopen("/proc/stat", "re");
	char line[512], label[16];
	uint64_t user = 0, nice = 0, system = 0, irq = 0, softirq = 0;
	int length = snprintf(label, sizeof(label), "cpu%d ", cpu);

	assert_non_null(file);
	do
		assert_non_null(fgets(line, sizeof(line), file));
	while (strncmp(line, label, length) != 0);
	fclose(file);
	assert_int_equal(sscanf(line + length,
				"%" SCNu64 " %" SCNu64 " %" SCNu64 " %*s %*s %" SCNu64 " %" SCNu64,
				&user, &nice, &system, &irq, &softirq),
			 5);
	return (user + nice + system + irq + softirq) * NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK);
}

/* Other programs use the CPU too, so the truth is the kernel's figure just before and after. */
static void the_cycles_of_a_cpu_are_its_busy_time(void)
{
	lose_the_pmu();

	int cpu = pin_to_cpu(0);
	struct perfloom_set *whole =
		open_set("cycles", OPTIONS(.target = PERFLOOM_TARGET_CPU, .id = cpu));
	uint64_t before_start = busy_ns(cpu);

	assert_ok(perfloom_set_start(whole));

	uint64_t after_start = busy_ns(cpu);

	spin(MS(200));
	nap(MS(50));

	uint64_t least = busy_ns(cpu) - after_start;
	uint64_t cycles = value_of(whole, 0);
	uint64_t most = busy_ns(cpu) - before_start;

	assert_true(least > MS(100));
	assert_in_range(cycles, cycles_in(least) - 2, cycles_in(most) + 2);
	assert_int_equal(info_of(whole, 0).quality, PERFLOOM_ESTIMATED);
	assert_fails(try_open("cycles", OPTIONS(.target = PERFLOOM_TARGET_CPU, .id = 100000)),
		     ESRCH, "no CPU");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(the_nominal_frequency_is_the_cpus),
		TEST(cycles_are_cpu_time_at_a_steady_rate_and_say_so),
		TEST(cycles_alone_follow_the_clock_and_leave_out_sleep),
		TEST(strict_mode_refuses_estimates),
		TEST(nothing_else_is_guessed),
		TEST(the_cycles_of_a_cpu_are_its_busy_time),
	};

	return run_with_every_access(tests, ARRAY_SIZE(tests));
}

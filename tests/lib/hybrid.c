/*
 * A stand-in for a hybrid CPU, in which two of this machine's CPUs play the core types.
 *
 * Each "hardware" event is really page-faults, bound to one CPU. Like an event of one core type's
 * PMU, that is enabled all the time, but runs only while the thread is there.
 */
#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>

#include "counters/perf.h"
#include "events/cores.h"
#include "support/sets.h"

#define BIG_PMU 40
#define LITTLE_PMU 41

static int big_cpu, little_cpu;
static char sysfs[] = "/tmp/perfloom-hybrid-XXXXXX";

__typeof__(pl_perf_syscall) __real_pl_perf_syscall, __wrap_pl_perf_syscall;

int __wrap_pl_perf_syscall(const struct perf_event_attr *attr, pid_t tid, int cpu, int group_fd)
{
	if (attr->type == PERF_TYPE_SOFTWARE)
		return __real_pl_perf_syscall(attr, tid, cpu, group_fd);

	bool generic = attr->type == PERF_TYPE_HARDWARE;
	uint64_t pmu = generic ? attr->config >> PERF_PMU_TYPE_SHIFT : attr->type;
	int its_cpu = pmu == BIG_PMU ? big_cpu : little_cpu;
	struct perf_event_attr faults = *attr;

	assert_in_range(pmu, BIG_PMU, LITTLE_PMU);
	if (cpu >= 0 && cpu != its_cpu)
		return -ENOENT;
	if (generic && pmu == LITTLE_PMU && (uint32_t)attr->config == PERF_COUNT_HW_BUS_CYCLES)
		return -ENOENT;
	faults.type = PERF_TYPE_SOFTWARE;
	faults.config = PERF_COUNT_SW_PAGE_FAULTS;
	return __real_pl_perf_syscall(&faults, tid, its_cpu, group_fd);
}

static void put(const char *pmu, const char *name, int number)
{
	char path[256];

	snprintf(path, sizeof(path), "%s/%s", sysfs, pmu);
	mkdir(path, 0700);
	snprintf(path, sizeof(path), "%s/%s/%s", sysfs, pmu, name);

	FILE *file = fopen(path, "we");

	assert_non_null(file);
	fprintf(file, "%d\n", number);
	fclose(file);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	return remove(path);
}

static void remove_sysfs(void)
{
	nftw(sysfs, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

/* Leaves the thread on the big core. */
static void become_hybrid(void)
{
	need_perf_event();
	little_cpu = pin_to_cpu(1);
	big_cpu = pin_to_cpu(0);
	if (little_cpu < 0)
		skip_because("the stand-in needs two CPUs");
	assert_non_null(mkdtemp(sysfs));
	atexit(remove_sysfs);
	pl_pmu_folder = sysfs;
	put("cpu_core", "cpus", big_cpu);
	put("cpu_core", "type", BIG_PMU);
	put("cpu_atom", "cpus", little_cpu);
	put("cpu_atom", "type", LITTLE_PMU);
	put("uncore", "cpumask", big_cpu);
	put("uncore", "type", 42);
}

static void work_on_both_cores(void)
{
	pin_to_cpu(0);
	touch_pages(300);
	pin_to_cpu(1);
	touch_pages(500);
	spin(MS(2));
}

static void a_thread_that_moves_gets_one_unscaled_sum(void)
{
	become_hybrid();

	struct perfloom_set *set = start_set("instructions,cycles,r00c0", NULL);

	work_on_both_cores();
	assert_ok(perfloom_set_stop(set));
	for (size_t i = 0; i < 3; i++) {
		assert_in_range(value_of(set, i), 800, 800 + FAULT_SLACK);
		assert_int_equal(info_of(set, i).quality, PERFLOOM_MEASURED);
	}
	perfloom_set_close(set);
}

static void short_spans_on_either_core_are_not_taken_for_multiplexing(void)
{
	become_hybrid();

	struct perfloom_set *set = start_set("instructions,cycles", NULL);

	for (int round = 0; round < 2000; round++) {
		if (round % 500 == 0)
			pin_to_cpu(round / 500 % 2);
		assert_ok(perfloom_set_reset(set));
		count_down(1000);
		assert_in_range(value_of(set, 0), 0, FAULT_SLACK);
		assert_int_equal(info_of(set, 0).quality, PERFLOOM_MEASURED);
	}
	perfloom_set_close(set);
}

static void many_short_runs_are_not_taken_for_multiplexing(void)
{
	become_hybrid();

	struct perfloom_set *set = open_set("instructions", NULL);

	pin_to_cpu(1);
	for (int round = 0; round < 2000; round++) {
		assert_ok(perfloom_set_start(set));
		touch_pages(1);
		assert_ok(perfloom_set_stop(set));
	}
	assert_true(value_of(set, 0) >= 2000);
	assert_int_equal(info_of(set, 0).quality, PERFLOOM_MEASURED);
	perfloom_set_close(set);
}

static void an_event_that_one_core_type_lacks_is_partial(void)
{
	become_hybrid();

	struct perfloom_set *set = start_set("bus-cycles,instructions", NULL);

	work_on_both_cores();
	assert_in_range(value_of(set, 0), 300, 300 + FAULT_SLACK);
	assert_int_equal(info_of(set, 0).quality, PERFLOOM_PARTIAL);
	assert_in_range(value_of(set, 1), 800, 800 + FAULT_SLACK);
	assert_int_equal(info_of(set, 1).quality, PERFLOOM_MEASURED);
	perfloom_set_close(set);
}

static void a_cpu_is_counted_by_the_pmu_of_its_type(void)
{
	become_hybrid();
	if (!may_count_cpus())
		skip_because("this user may not count CPUs");

	struct perfloom_set_options *little =
		OPTIONS(.target = PERFLOOM_TARGET_CPU, .id = little_cpu);
	struct perfloom_set *set = start_set("instructions,cycles", little);

	work_on_both_cores();
	assert_true(value_of(set, 1) >= 500);
	assert_int_equal(info_of(set, 1).quality, PERFLOOM_MEASURED);
	perfloom_set_close(set);
	assert_fails(try_open("instructions,bus-cycles", little), ENOENT, "type of core");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_thread_that_moves_gets_one_unscaled_sum),
		TEST(short_spans_on_either_core_are_not_taken_for_multiplexing),
		TEST(many_short_runs_are_not_taken_for_multiplexing),
		TEST(an_event_that_one_core_type_lacks_is_partial),
		TEST(a_cpu_is_counted_by_the_pmu_of_its_type),
	};

	return run_once(tests, ARRAY_SIZE(tests));
}

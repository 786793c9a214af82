#include "support/server.h"

#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>

#include "events/pmu.h"
#include "events/tracepoint.h"

#define SLOTS 0x400

static char top[] = "/tmp/perfloom-server-XXXXXX", pmus[64], tracefs[64];

/* By the descriptor of their leader. */
static struct group {
	bool led_by_slots;
	unsigned int size, nr_counters;
} groups[1024];
static unsigned int largest_group;

/* clang-format off */
#define IMC(n, type)                                                          \
	{ "uncore_imc_" n "/type", type }, { "uncore_imc_" n "/cpumask", "0" }, \
	{ "uncore_imc_" n "/format/event", "config:0-7" },                      \
	{ "uncore_imc_" n "/format/umask", "config:8-15" },                     \
	{ "uncore_imc_" n "/events/cas_count_read", "event=0x04,umask=0x03" },  \
	{ "uncore_imc_" n "/events/cas_count_read.scale", "6.103515625e-5" },   \
	{ "uncore_imc_" n "/events/cas_count_read.unit", "MiB" },               \
	{ "uncore_imc_" n "/events/cas_count_write", "event=0x04,umask=0x0c" }, \
	{ "uncore_imc_" n "/events/cas_count_write.scale", "6.103515625e-5" },  \
	{ "uncore_imc_" n "/events/cas_count_write.unit", "MiB" },              \
	{ "uncore_imc_" n "/events/clockticks", "event=0xff" }

static const char *const files[][2] = {
	{ "cpu/type", "4" },
	{ "cpu/format/event", "config:0-7,32-35" }, { "cpu/format/umask", "config:8-15" },
	{ "cpu/format/edge", "config:18" }, { "cpu/format/cmask", "config:24-31" },
	{ "cpu/format/ldlat", "config1:0-15" }, { "cpu/format/filter", "config3:0-7" },
	{ "cpu/events/cpu-cycles", "event=0x3c" },
	{ "cpu/events/mem-loads", "event=0xcd,umask=0x1,ldlat=3" },
	{ "cpu/events/picky", "event=0x10,umask=?" },
	{ "cpu/events/slots", "event=0x00,umask=0x4" },
	{ "cpu/events/topdown-retiring", "event=0x00,umask=0x80" },
	{ "cpu/events/topdown-bad-spec", "event=0x00,umask=0x81" },
	{ "cpu/events/topdown-fe-bound", "event=0x00,umask=0x82" },
	{ "cpu/events/topdown-be-bound", "event=0x00,umask=0x83" },
	{ "msr/type", "30" }, { "msr/format/event", "config:0-63" },
	{ "msr/events/tsc", "event=0x00" },
	{ "msr/events/cpu_thermal_margin", "event=0x07" },
	{ "msr/events/cpu_thermal_margin.snapshot", "1" },
	{ "power/type", "31" }, { "power/cpumask", "0" }, { "power/format/event", "config:0-7" },
	{ "power/events/energy-pkg", "event=0x02" },
	{ "power/events/energy-pkg.scale", "2.3283064365386962890625e-10" },
	{ "power/events/energy-pkg.unit", "Joules" },
	IMC("0", "32"), IMC("1", "33"),
	{ "uncore_imc_free_running_0/type", "34" }, { "uncore_imc_free_running_0/cpumask", "0" },
	{ "uncore_imc_free_running_0/format/event", "config:0-7" },
	{ "uncore_imc_free_running_0/events/clockticks", "event=0xff" },
	{ "../tracing/events/enable", "0" }, { "../tracing/events/sched/enable", "0" },
	{ "../tracing/events/sched/sched_switch/id", "316" },
	{ "../tracing/events/sched/sched_wakeup/id", "318" },
	{ "../tracing/events/irq/softirq_entry/id", "150" },
};
/* clang-format on */

void put_pmu_file(const char *name, const char *text)
{
	char path[256];

	snprintf(path, sizeof(path), "%s/%s", pmus, name);
	if (!text) {
		assert_int_equal(unlink(path), 0);
		return;
	}
	for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		mkdir(path, 0700);
	}

	FILE *file = fopen(path, "we");

	assert_non_null(file);
	fprintf(file, "%s\n", text);
	fclose(file);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	return remove(path);
}

static void remove_server(void)
{
	nftw(top, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

void become_server(void)
{
	assert_non_null(mkdtemp(top));
	atexit(remove_server);
	snprintf(pmus, sizeof(pmus), "%s/devices", top);
	snprintf(tracefs, sizeof(tracefs), "%s/tracing", top);
	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		put_pmu_file(files[i][0], files[i][1]);
	pl_pmu_folder = pmus;
	pl_tracefs_folders[0] = tracefs;
	pl_tracefs_folders[1] = NULL;
}

static bool is_topdown(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_RAW && (attr->config & ~0x300ULL) == 0x8000;
}

static bool is_slots(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_RAW && attr->config == SLOTS;
}

static int check_rules(const struct perf_event_attr *attr, pid_t tid, const struct group *group)
{
	if (attr->type > MSR_PMU && tid != -1)
		return -EINVAL;
	if (attr->type >= MSR_PMU)
		return attr->sample_period || attr->exclude_kernel || attr->exclude_user ? -EINVAL :
											   0;
	if (is_topdown(attr) && (!group->led_by_slots || attr->sample_period))
		return -EINVAL;
	if (attr->precise_ip > HIGHEST_PRECISION)
		return -EOPNOTSUPP;
	return group->nr_counters > CORE_COUNTERS ? -EINVAL : 0;
}

int open_on_server(__typeof__(pl_perf_syscall) *real, const struct perf_event_attr *attr, pid_t tid,
		   int cpu, int group_fd)
{
	if (attr->type == PERF_TYPE_SOFTWARE)
		return real(attr, tid, cpu, group_fd);

	struct group group = group_fd < 0 ? (struct group){ is_slots(attr) } : groups[group_fd];
	struct perf_event_attr software = *attr;

	group.size++;
	group.nr_counters += !is_topdown(attr) && !is_slots(attr);
	software.type = PERF_TYPE_SOFTWARE;
	software.config =
		attr->type > MSR_PMU ? PERF_COUNT_SW_CPU_CLOCK : PERF_COUNT_SW_PAGE_FAULTS;
	software.config1 = 0;

	/* The kernel checks the user's rights before it asks the driver. */
	int fd = real(&software, tid, cpu, group_fd);
	int err = fd < 0 ? fd : check_rules(attr, tid, &group);

	if (err) {
		close(fd);
		return err;
	}
	assert_in_range(fd, 0, ARRAY_SIZE(groups) - 1);
	groups[group_fd < 0 ? fd : group_fd] = group;
	largest_group = (unsigned int)pl_max(largest_group, group.size);
	return fd;
}

unsigned int take_largest_group(void)
{
	unsigned int size = largest_group;

	largest_group = 0;
	return size;
}

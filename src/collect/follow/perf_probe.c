/* Whether the kernel reports an inherited event's count as its thread exits. */
#include <sched.h>
#include <sys/wait.h>

#include "base/file.h"
#include "collect/follow/perf.h"
#include "counters/perf.h"

static int note_report(const struct pl_ring *ring, const struct perf_event_header *record,
		       uint64_t time_ns)
{
	*(bool *)ring->data |= record->type == PERF_RECORD_READ;
	return 0;
}

static int do_nothing(void *unused)
{
	return 0;
}

/* Many kernels between 5.13 and 6.18 do not, and distributions backport the fix, so try it. */
bool pl_kernel_reports_exits(void)
{
	static _Alignas(16) char stack[1 << 16];
	struct pl_counter clock = pl_software_counter(PERF_COUNT_SW_TASK_CLOCK);
	struct perf_event_attr attr = pl_perf_attr(&clock, 0);
	pl_cleanup(pl_rings_free) struct pl_rings rings;
	struct pl_ring *ring;
	bool seen = false;

	pl_rings_init(&rings, -1);
	if (pl_env_flag("PERFLOOM_NO_EXIT_REPORTS"))
		return false;

	pl_autoclose int marker = pl_perf_syscall(&attr, 0, -1, -1);

	attr.disabled = 0;
	attr.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
	attr.sample_id_all = 1;
	attr.inherit = attr.inherit_stat = 1;

	pl_autoclose int fd = pl_perf_syscall(&attr, 0, sched_getcpu(), -1);

	if (marker < 0 || fd < 0 ||
	    pl_rings_add(&rings, fd, (struct pl_ring){ note_report, &seen, (size_t)getpagesize() },
			 &ring) != 0)
		return false;

	pid_t child = clone(do_nothing, stack + sizeof(stack), CLONE_VM | CLONE_VFORK, NULL);

	if (child > 0 && waitpid(child, NULL, __WALL) == child)
		pl_rings_replay(&rings, UINT64_MAX);
	return seen;
}

/* Whether the kernel reports an inherited event's count as its thread exits. */
#include <sched.h>
#include <sys/wait.h>

#include "base/file.h"
#include "collect/follow/perf.h"
#include "counters/perf.h"

static int note_report(const struct perf_event_header *record, void *seen)
{
	*(bool *)seen |= record->type == PERF_RECORD_READ;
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
	struct pl_ring ring;
	bool seen = false;

	if (pl_env_flag("PERFLOOM_NO_EXIT_REPORTS"))
		return false;

	pl_autoclose int marker = pl_perf_syscall(&attr, 0, -1, -1);

	attr.disabled = 0;
	attr.inherit = attr.inherit_stat = 1;

	pl_autoclose int fd = pl_perf_syscall(&attr, 0, sched_getcpu(), -1);

	if (marker < 0 || fd < 0 || pl_ring_map(&ring, fd, (size_t)getpagesize()) != 0)
		return false;

	pid_t child = clone(do_nothing, stack + sizeof(stack), CLONE_VM | CLONE_VFORK, NULL);

	if (child > 0 && waitpid(child, NULL, __WALL) == child)
		pl_ring_drain(&ring, note_report, &seen);
	pl_ring_unmap(&ring);
	return seen;
}

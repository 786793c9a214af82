/* A file of its own, so that tests can put a stand-in in its place at link time. */
#include <sys/syscall.h>

#include "counters/perf.h"

int pl_perf_syscall(const struct perf_event_attr *attr, pid_t tid, int cpu, int group_fd)
{
	long fd = syscall(SYS_perf_event_open, attr, tid, cpu, group_fd, PERF_FLAG_FD_CLOEXEC);

	return fd < 0 ? -errno : (int)fd;
}

#include "counters/perf.h"

#include <fcntl.h>

#include "base/file.h"
#include "base/fork.h"
#include "events/cores.h"

/* We leave the last quarter of the descriptor limit to the program, within these bounds. */
#define FEWEST_SPARED 16
#define MOST_SPARED 256

static bool leaves_enough_descriptors(int fd)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) != 0)
		return true;
	return (rlim_t)fd + pl_min(pl_max(limit.rlim_cur / 4, FEWEST_SPARED), MOST_SPARED) <
	       limit.rlim_cur;
}

int pl_perf_open(const struct perf_event_attr *attr, pid_t tid, int cpu, int group_fd,
		 struct pl_perf_fd *event)
{
	int fd = pl_perf_syscall(attr, tid, cpu, group_fd);

	*event = (struct pl_perf_fd){ .fd = -1 };
	if (fd < 0)
		return fd;
	if (fd <= STDERR_FILENO) {
		pl_autoclose int low = fd;

		fd = fcntl(low, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
		if (fd < 0)
			return -EMFILE;
	}
	if (!leaves_enough_descriptors(fd)) {
		close(fd);
		return -EMFILE;
	}
	if (ioctl(fd, PERF_EVENT_IOC_ID, &event->id) != 0) {
		close(fd);
		return -ENOSYS;
	}
	event->fd = fd;
	return 0;
}

struct perf_event_attr pl_perf_attr(const struct pl_counter *counter, unsigned int part)
{
	const struct pl_encoding *encoding = &counter->parts[part];
	/* A clock counts both modes whatever it is told, and user mode needs no privilege. */
	enum pl_mode mode = pl_counter_is_time(counter) ? PL_MODE_USER : counter->mode;

	return (struct perf_event_attr){
		.size = sizeof(struct perf_event_attr),
		.type = encoding->type,
		.config = encoding->config,
		.config1 = encoding->config1,
		.config2 = encoding->config2,
		.disabled = 1,
		.exclude_user = mode == PL_MODE_KERNEL,
		.exclude_kernel = mode == PL_MODE_USER,
		.exclude_hv = mode == PL_MODE_USER || mode == PL_MODE_KERNEL,
	};
}

bool pl_have_pmu(void)
{
	struct pl_counter cycles =
		pl_counter_on_all_cores(PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES);

	return pl_perf_probe(&cycles) == 0;
}

unsigned int pl_count_hardware_counters(void)
{
	struct pl_counter counter =
		pl_counter_on_all_cores(PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS);
	unsigned int count = 0;
	int fds[32];
	PL_GUARD(PL_LOCK_THREADS); /* No forked child may inherit the descriptors. */

	counter.mode = PL_MODE_USER;
	for (struct perf_event_attr attr = pl_perf_attr(&counter, 0); count < ARRAY_SIZE(fds);
	     count++) {
		attr.disabled = !count;
		fds[count] = pl_perf_syscall(&attr, 0, -1, count ? fds[0] : -1);
		if (fds[count] < 0)
			break;
	}
	for (unsigned int i = 0; i < count; i++)
		close(fds[i]);
	return count;
}

bool pl_perf_paranoid(long *level)
{
	return pl_read_number("/proc/sys/kernel/perf_event_paranoid", level);
}

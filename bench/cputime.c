/* A read of CPU time, beside read(2) on the same event. */
#include <linux/perf_event.h>
#include <perfloom.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "timing.h"

int main(void)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_TASK_CLOCK,
		.exclude_kernel = 1,
	};
	int fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
	struct perfloom_set *set;
	uint64_t value;

	if (fd < 0 || perfloom_set_open(&set, "task-clock", NULL) || perfloom_set_start(set))
		return 1;
	MEASURE("ours", 200000, perfloom_set_read(set, &value));
	MEASURE("peer", 5000, if (read(fd, &value, sizeof(value)) < 0) return 1);
	perfloom_set_close(set);
	return 0;
}

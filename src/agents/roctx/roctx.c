/* Stands in for roctx: its ranges become regions, and its pauses switch the capture of GPU work. */
#include <perfloom.h>

#include "gpu/launches.h"
#include "regions/ranges.h"

int roctxRangePushA(const char *message);
int roctxRangePop(void);
uint64_t roctxRangeStartA(const char *message);
void roctxRangeStop(uint64_t id);
int roctxProfilerPause(uint64_t thread);
int roctxProfilerResume(uint64_t thread);

static __thread int depth;

int roctxRangePushA(const char *message)
{
	return perfloom_region_begin(message ? message : "(unnamed)") == 0 ? depth++ : -1;
}

int roctxRangePop(void)
{
	if (!depth)
		return -1;
	perfloom_region_end(NULL);
	return --depth;
}

uint64_t roctxRangeStartA(const char *message)
{
	return pl_range_start(message ? message : "(unnamed)");
}

void roctxRangeStop(uint64_t id)
{
	pl_range_stop(id);
}

/* The capture is that of the whole process, whichever thread is named. */

int roctxProfilerPause(uint64_t thread)
{
	pl_gpu_capture_switch(false);
	return 0;
}

int roctxProfilerResume(uint64_t thread)
{
	pl_gpu_capture_switch(true);
	return 0;
}

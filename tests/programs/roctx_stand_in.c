/* Stands in for libroctx64, with its soname and symbol version. Like it, it does nothing alone. */
#include "roctx_stand_in.h"

int roctxRangePushA(const char *message)
{
	return 0;
}

int roctxRangePop(void)
{
	return 0;
}

uint64_t roctxRangeStartA(const char *message)
{
	return 0;
}

void roctxRangeStop(uint64_t id)
{
}

int roctxProfilerPause(uint64_t thread)
{
	return 0;
}

int roctxProfilerResume(uint64_t thread)
{
	return 0;
}

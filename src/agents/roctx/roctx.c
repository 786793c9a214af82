/* Turns roctx ranges into regions. It stands in for libroctx64's functions. */
#include <perfloom.h>

#include "regions/ranges.h"

int roctxRangePushA(const char *message);
int roctxRangePop(void);
uint64_t roctxRangeStartA(const char *message);
void roctxRangeStop(uint64_t id);

static PL_TLS int depth;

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

/* Marked with roctx, and not linked with perfloom. */
#include "roctx_stand_in.h"

int main(void)
{
	uint64_t range = roctxRangeStartA("free");

	roctxRangePushA("outer");
	roctxRangePushA("inner");
	roctxRangeStop(range);
	roctxRangePop();
	roctxRangePop();
	return 0;
}

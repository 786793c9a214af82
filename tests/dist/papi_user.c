/* Prints the CPU time of 100 ms of work, as PAPI counts it and as the kernel's clock has it. */
#include <papi.h>

#include "../programs/work.h"

int main(void)
{
	long long counted;
	int set = PAPI_NULL;

	CHECK(PAPI_library_init(PAPI_VER_CURRENT) == PAPI_VER_CURRENT);
	CHECK(PAPI_create_eventset(&set) == PAPI_OK);
	CHECK(PAPI_add_named_event(set, "perf::TASK-CLOCK") == PAPI_OK &&
	      PAPI_start(set) == PAPI_OK);

	uint64_t start = clock_ns(CLOCK_THREAD_CPUTIME_ID);

	burn_ms(100);
	CHECK(PAPI_stop(set, &counted) == PAPI_OK);
	printf("%lld %lld\n", counted, (long long)(clock_ns(CLOCK_THREAD_CPUTIME_ID) - start));
	return 0;
}

/* PAPI's timers, which need no PAPI_library_init(). The arch_ files have PAPI_get_real_cyc(). */
#include "base/clock.h"
#include "counters/thread.h"
#include "papi/core/internal.h"

/* This is Unix time, as in PAPI, so that programs can compare it across nodes. */
long long PAPI_get_real_nsec(void)
{
	return (long long)pl_clock_ns(CLOCK_REALTIME);
}

long long PAPI_get_real_usec(void)
{
	return (long long)(pl_clock_ns(CLOCK_REALTIME) / NS_PER_US);
}

long long PAPI_get_virt_nsec(void)
{
	return (long long)pl_own_cpu_ns();
}

long long PAPI_get_virt_usec(void)
{
	return (long long)(pl_own_cpu_ns() / NS_PER_US);
}

long long PAPI_get_virt_cyc(void)
{
	return (long long)pl_mul_div(pl_own_cpu_ns(), pl_papi_hz(), NS_PER_S);
}

/* The time of marks. The CPU's counter costs a third of what clock_gettime() does. */
#include "papi/hl.h"

#ifdef __x86_64__
#include <cpuid.h>

static bool counter_is_steady(void)
{
	unsigned int eax, ebx, ecx, edx;

	return __get_cpuid(0x80000007, &eax, &ebx, &ecx, &edx) && (edx & (1U << 8));
}
#else
static bool counter_is_steady(void)
{
	return true;
}
#endif

bool pl_hl_ticks_from_cpu;
static struct pl_instant origin;

/* The narrowest of a few brackets, since the thread may lose its CPU inside one. */
static struct pl_instant now(void)
{
	struct pl_instant best = { 0 };
	uint64_t narrowest = UINT64_MAX;

	for (int i = 0; i < 3; i++) {
		uint64_t before = pl_hl_ticks(), ns = pl_now_ns(), width = pl_hl_ticks() - before;

		if (width < narrowest) {
			narrowest = width;
			best = (struct pl_instant){ before + width / 2, ns };
		}
	}
	return best;
}

void pl_hl_clock_start(void)
{
	pl_hl_ticks_from_cpu = counter_is_steady();
	origin = now();
}

uint64_t pl_hl_tick_scale(void)
{
	return pl_hl_ticks_from_cpu ? pl_scale_between(origin, now()) : 1ULL << 32;
}

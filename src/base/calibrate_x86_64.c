/* How fast ticks and cycles pass on x86-64. */
#include <cpuid.h>
#include <string.h>

#include "base/calibrate.h"
#include "base/file.h"

#define CALIBRATION_NS (20 * NS_PER_US)

static bool tsc_is_steady(void)
{
	unsigned int eax, ebx, ecx, edx;
	char source[32];

	/* The kernel tests the TSC before it keeps time by it. */
	if (pl_read_text("/sys/devices/system/clocksource/clocksource0/current_clocksource", source,
			 sizeof(source)) > 0 &&
	    strcmp(source, "tsc") == 0)
		return true;
	/* A guest often prefers the hypervisor's clock, although its TSC is invariant. */
	return __get_cpuid(0x80000007, &eax, &ebx, &ecx, &edx) && (edx & (1U << 8));
}

void pl_arch_calibrate(struct pl_tick_state *state)
{
	struct pl_instant end;

	state->from_cpu = tsc_is_steady();
	if (!state->from_cpu) {
		state->scale = 1ULL << 32;
		state->settled = true;
		return;
	}
	state->origin = pl_instant_now();
	do
		end = pl_instant_now();
	while (end.ns - state->origin.ns < CALIBRATION_NS);
	state->scale = pl_scale_between(state->origin, end);
}

/* The TSC runs at the nominal frequency. */
uint64_t pl_arch_measure_hz(void)
{
	uint64_t counted = pl_cpu_counter();
	uint64_t start = pl_now_ns();

	pl_ticks_init();
	while (pl_now_ns() - start < 10 * CALIBRATION_NS)
		;
	if (pl_tick_state.from_cpu)
		return pl_mul_div(NS_PER_S, 1ULL << 32, pl_tick_scale());
	return pl_mul_div(pl_cpu_counter() - counted, NS_PER_S, pl_now_ns() - start);
}

/* Finds out how fast ticks and cycles pass. */
#include <string.h>

#include "base/clock.h"
#include "base/file.h"

#ifdef __x86_64__
#include <cpuid.h>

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

static void calibrate(struct pl_tick_state *state)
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
static uint64_t measure_hz(void)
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
#else
static void calibrate(struct pl_tick_state *state)
{
	uint64_t hz;

	__asm__("mrs %0, cntfrq_el0" : "=r"(hz));
	state->from_cpu = true;
	state->scale = pl_mul_div(NS_PER_S, 1ULL << 32, hz);
	state->settled = true;
}

/* Nothing tells a guest its frequency, so time a chain of instructions that take a cycle each. */
static uint64_t measure_hz(void)
{
	const uint64_t rounds = 1000, length = 100;
	uint64_t fastest = UINT64_MAX;

	for (int attempt = 0; attempt < 5; attempt++) {
		uint64_t value = 1, start = pl_now_ns();

		for (uint64_t i = 0; i < rounds; i++)
			__asm__ volatile(".rept 100\n add %0, %0, %0\n .endr" : "+r"(value));
		fastest = pl_min(fastest, pl_now_ns() - start);
	}
	return pl_mul_div(rounds * length, NS_PER_S, pl_max(fastest, 1));
}
#endif

void pl_ticks_init(void)
{
	if (!READ_ONCE(pl_tick_state.scale))
		calibrate(&pl_tick_state);
}

uint64_t pl_nominal_hz(void)
{
	const uint64_t step = 10000000; /* coarse, so that every run gets the same */
	static uint64_t hz;

	if (!hz)
		hz = pl_max((measure_hz() + step / 2) / step, 1) * step;
	return hz;
}

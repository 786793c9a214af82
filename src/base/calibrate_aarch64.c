/* How fast ticks and cycles pass on arm64. */
#include "base/calibrate.h"

void pl_arch_calibrate(struct pl_tick_state *state)
{
	uint64_t hz;

	__asm__("mrs %0, cntfrq_el0" : "=r"(hz));
	state->from_cpu = true;
	state->scale = pl_mul_div(NS_PER_S, 1ULL << 32, hz);
	state->settled = true;
}

/* Nothing tells a guest its frequency, so time a chain of instructions that take a cycle each. */
uint64_t pl_arch_measure_hz(void)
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

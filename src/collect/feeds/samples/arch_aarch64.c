#include <asm/perf_regs.h>

#include "collect/feeds/samples/arch.h"

const uint64_t pl_arch_sampled_registers = (1ULL << PERF_REG_ARM64_MAX) - 1;

uint64_t *pl_arch_sampled_register(struct pl_registers *registers, int index)
{
	return index == PERF_REG_ARM64_PC ? &registers->pc : &registers->values[index];
}

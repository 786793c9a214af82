#include <asm/perf_regs.h>

#include "inspect/arch.h"

const uint64_t pl_arch_sampled_registers = (1ULL << PERF_REG_ARM64_MAX) - 1;

uint64_t *pl_arch_sampled_register(struct pl_registers *registers, int index)
{
	return index == PERF_REG_ARM64_PC ? &registers->pc : &registers->values[index];
}

const uint8_t pl_arch_argument_registers[6] = { 0, 1, 2, 3, 4, 5 };

#include <asm/perf_regs.h>

#include "inspect/arch.h"

const uint64_t pl_arch_sampled_registers =
	((1ULL << (PERF_REG_X86_IP + 1)) - 1) | 0xffULL << PERF_REG_X86_R8;

uint64_t *pl_arch_sampled_register(struct pl_registers *registers, int index)
{
	static const uint8_t dwarf_numbers[] = { 0, 3, 2, 1, 4, 5, 6, 7 };

	if (index == PERF_REG_X86_IP)
		return &registers->pc;
	return &registers->values[index < PERF_REG_X86_IP ? dwarf_numbers[index] : index - 1];
}

const uint8_t pl_arch_argument_registers[6] = { 5, 4, 1, 10, 8, 9 };

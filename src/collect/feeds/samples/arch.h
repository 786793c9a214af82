/* The registers in a sample of perf_event, of which there are PL_NR_REGISTERS and the PC. */
#pragma once

#include "base/arch.h"

/* The mask that asks for them. */
extern const uint64_t pl_arch_sampled_registers;

/* Where the register belongs that the kernel writes at this index. */
uint64_t *pl_arch_sampled_register(struct pl_registers *registers, int index);

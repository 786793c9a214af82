/* Where the kernel puts the registers of a thread that it shows us. */
#pragma once

#include "base/arch.h"

/* The mask that asks perf_event for all PL_NR_REGISTERS and the PC in a sample. */
extern const uint64_t pl_arch_sampled_registers;

/* Where the register belongs that the kernel writes at this index. */
uint64_t *pl_arch_sampled_register(struct pl_registers *registers, int index);

/* DWARF's numbers of the registers that hold the six arguments of a system call. */
extern const uint8_t pl_arch_argument_registers[6];

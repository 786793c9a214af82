/* The state of a walk up one stack. */
#pragma once

#include <string.h>

#include "base/arch.h"
#include "base/util.h"

/* The program counter follows the general registers. On x86-64 that is DWARF's number for it. */
#define PL_PC_REGISTER PL_NR_REGISTERS

struct pl_frame {
	uint64_t registers[PL_NR_REGISTERS + 1];
	bool interrupted;      /* so the PC is that of an instruction, and not a return address */
	bool by_frame_pointer; /* how the walk came here */

	const char *stack;
	uint64_t stack_start, stack_size;
};

/* Reads a word from the copy of the stack. Leaves `*value` alone if it is not there. */
static inline bool pl_frame_read(const struct pl_frame *frame, uint64_t address, uint64_t *value)
{
	uint64_t offset = address - frame->stack_start;

	if (offset >= frame->stack_size || frame->stack_size - offset < sizeof(*value))
		return false;
	memcpy(value, frame->stack + offset, sizeof(*value));
	return true;
}

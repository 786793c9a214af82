/* The state of a walk up one stack. */
#pragma once

#include <string.h>

#include "base/arch.h"
#include "unwind/peeks.h"

struct pl_frame {
	uint64_t registers[PL_NR_REGISTERS + 1];
	bool interrupted;      /* so the PC is that of an instruction, and not a return address */
	bool by_frame_pointer; /* how the walk came here */

	const char *stack;
	uint64_t stack_start, stack_size;
	struct pl_peeks *peeks; /* for what lies outside that copy; or NULL */
};

/* A function that is leaving has popped registers that its rules still place below its stack. */
#define PL_POPPED_BYTES 512

/* Reads a word of the stack. Leaves `*value` alone if it is not to be had. */
static inline bool pl_frame_read(const struct pl_frame *frame, uint64_t address, uint64_t *value)
{
	uint64_t offset = address - frame->stack_start;
	const void *word = NULL;

	if (likely(offset < frame->stack_size && frame->stack_size - offset >= sizeof(*value)))
		word = frame->stack + offset;
	else if (frame->peeks && frame->stack_start - address > PL_POPPED_BYTES)
		word = pl_peek(frame->peeks, address, sizeof(*value));
	if (word)
		memcpy(value, word, sizeof(*value));
	return word;
}

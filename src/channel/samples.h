/*
 * What the signal sampler sends through its queue. A slot has room for a whole copy of the stack,
 * and only the pages that get written take up memory.
 */
#pragma once

#include "base/arch.h"

enum pl_sample_slot_kind {
	PL_SLOT_STACK,
	PL_SLOT_NEW_MAPS,  /* lines of /proc/self/maps, in place of all that were known */
	PL_SLOT_MORE_MAPS, /* such lines, in addition to those that are known */
	PL_SLOT_THREAD,	   /* The agent samples this thread from now on. */
	PL_SLOT_EXIT,	   /* The process exits by itself, and not by a signal. */
};

struct pl_sample_slot {
	uint16_t kind;
	/* So many return addresses, along the frame pointers, lie before the stack in `bytes`. */
	uint16_t chain_length;
	int32_t pid, tid;
	uint32_t size; /* of what `bytes` holds */
	uint64_t time_ns;
	uint64_t region; /* the offset of the innermost open node, or 0 */
	uint32_t
		periods; /* If 0, the stack is only a witness: a tick has found it in the kernel. */
	uint16_t python_size;  /* `bytes` starts with a struct pl_python_stack, unless this is 0. */
	uint16_t crash_signal; /* If not 0, the stack is no sample, but that at which the thread
				  dies. */
	uint64_t skipped_periods; /* whose samples found the queue full; this one stands for them */
	/* What the kernel's tick has accounted to each mode since the thread's last sample. */
	uint64_t user_ns, kernel_ns;
	struct pl_registers registers;
	char bytes[];
};

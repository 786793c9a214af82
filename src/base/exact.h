/*
 * What the library and the Valgrind tool say to each other. The tool has no libc, so this header
 * needs none.
 */
#pragma once

#include "base/arch.h"

enum pl_exact_counter {
	PL_EXACT_INSTRUCTIONS,
	PL_EXACT_RETIRED, /* the same, but one with a REP prefix counts once */
	PL_EXACT_CONDITIONAL,
	PL_EXACT_TAKEN, /* of the conditional ones */
	PL_EXACT_UNCONDITIONAL,
	PL_EXACT_LOADS,
	PL_EXACT_STORES,
	PL_EXACT_FP_INSTRUCTIONS,
	PL_EXACT_SINGLE,
	PL_EXACT_DOUBLE,
	PL_NR_EXACT,
};

/* A tool's requests start with its two letters. */
enum pl_exact_request {
	PL_EXACT_HELLO = 'P' << 24 | 'L' << 16, /* gives 1 */
	PL_EXACT_ENABLE,			/* a mask of counters, in addition */
	PL_EXACT_READ,				/* the address of a value for each counter */
	PL_EXACT_PAUSE,				/* the calling thread's counters; pauses nest */
	PL_EXACT_RESUME,
};

/* Gives 0, and costs next to nothing, without the tool. Async-signal-safe. */
static inline uint64_t pl_exact_request(enum pl_exact_request request, uintptr_t argument)
{
	return pl_valgrind_request(request, argument);
}

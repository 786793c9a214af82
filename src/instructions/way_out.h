/*
 * How a function returns from one of its instructions, for code that has no unwind rules.
 *
 * Whatever a function has done to the stack, it has to undo before it returns. So we follow its
 * instructions to a return, with formulas in place of the registers' values. Any path will do, and
 * the start of the function need not be known.
 */
#pragma once

#include "instructions/decode.h"

#define PL_MOST_LOADS 2

/*
 * A register as it was at the start, plus offsets[0]; and for each load the word at that address,
 * plus the next offset. Offsets that are not used are 0.
 */
struct pl_term {
	uint16_t
		origin; /* From PL_PC_REGISTER on, the numbers stand for values that are unknown. */
	uint16_t nr_loads;
	int32_t offsets[PL_MOST_LOADS + 1];
};

static inline bool pl_term_is_known(struct pl_term term)
{
	return term.origin < PL_PC_REGISTER;
}

/* The registers just after the return. The stack pointer and the PC are known. */
struct pl_way_out {
	struct pl_term registers[PL_PC_REGISTER + 1];
};

/*
 * `after_call` says that the address is a return address. Gives 1, 0 if none is found, or -ENOMEM.
 */
int pl_find_way_out(const struct pl_text *text, uint64_t address, bool after_call,
		    struct pl_way_out *way);

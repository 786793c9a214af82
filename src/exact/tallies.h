/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The counts of 'record': one for each piece of code, call stack, thread and region. */
#pragma once

#include "base/map.h"
#include "exact/calls.h"

/* How many tallies the whole run may have before their stacks are drawn at random. */
extern uint64_t most_tallies;

/* A context is an owner and a call stack. Past the limit this is 0, and so it is an owner alone. */
extern uint64_t stack_mask;

void renew_claim(struct piece *piece, const struct owner *owner, struct call_stack *stack);

/* Gives the tally for a run of the piece. */
PL_INLINE struct pl_exact_tally *tally_of(struct piece *piece, const struct owner *owner,
					  struct call_stack *stack)
{
	if (piece->claim.context != ((stack->top->key & stack_mask) ^ owner->key) ||
	    !piece->claim.runs_left)
		renew_claim(piece, owner, stack);
	piece->claim.runs_left--;
	return piece->claim.tally;
}

/* Adds what only a run can tell, such as a miss, to one instruction of a piece's tally. */
void tally_amount(const struct pl_exact_tally *runs, unsigned int instruction,
		  enum pl_exact_counter counter, uint64_t amount);

/* In a forked child: forgets all tallies, since those records are the parent's. */
void forget_tallies(void);

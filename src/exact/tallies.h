/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The counts of 'record': one for each piece of code, call stack, thread and region. */
#pragma once

#include "base/map.h"
#include "exact/calls.h"

/* A thread in a region. */
struct owner {
	uint64_t key;
	struct pl_exact_owner record;
	uint32_t id; /* of the record, or 0 while it has none */
};

/* How many tallies the whole run may have before their stacks are drawn at random. */
extern uint64_t most_tallies;

struct owner owner_for(const struct pl_exact_thread *thread, uint64_t region);

struct pl_exact_tally *seek_tally(struct piece *piece, struct owner *owner,
				  struct call_stack *stack, uint64_t context);

/* Gives the tally for a run of the piece. A loop finds it in the piece itself. */
PL_INLINE struct pl_exact_tally *tally_of(struct piece *piece, struct owner *owner,
					  struct call_stack *stack)
{
	uint64_t context = stack->top->key ^ owner->key;

	return piece->context == context ? piece->tally : seek_tally(piece, owner, stack, context);
}

/* Adds what only a run can tell, such as a miss, to one instruction of a piece's tally. */
void tally_amount(const struct pl_exact_tally *runs, unsigned int instruction,
		  enum pl_exact_counter counter, uint64_t amount);

/* In a forked child: forgets all tallies, since those records are the parent's. */
void forget_tallies(void);

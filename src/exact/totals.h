/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What each function has counted with all that it calls, for each owner. Unlike the sums over call
 * stacks, these stay exact past the limit of tallies. A total is open during the outermost call of
 * its function, so that a recursion counts once.
 */
#pragma once

#include "base/map.h"
#include "exact/code.h"
#include "exact/owners.h"

/* Each of the tallied counters has a column. Those that are effects come first. */
extern struct columns {
	unsigned int count, nr_effects;
	UChar of_counter[PL_NR_EXACT];
	UChar counters[PL_NR_EXACT];
} columns;

void choose_columns(void);

struct total {
	struct site *function;
	struct owner owner;
	Bool is_open;
	Bool has_changed;
	struct {
		uint64_t sum; /* While it is open, this is less the thread's running sum. */
		struct pl_exact_tally *record;
	} columns[];
};

/* The totals of one thread. All zeros is an empty one. */
struct totals {
	struct owner owner;
	PL_VEC(struct total *) changed; /* since they were published, the open ones among them */
	uint64_t running[PL_NR_EXACT];	/* by column */
};

/* That of the thread's present owner. */
struct total *total_of(const struct totals *totals, struct site *function);

PL_INLINE void open_total(struct totals *totals, struct total *total)
{
	for (unsigned int i = 0; i < columns.count; i++)
		total->columns[i].sum -= totals->running[i];
	total->is_open = True;
	if (!total->has_changed)
		(void)pl_vec_push(&totals->changed, total);
	total->has_changed = True;
}

PL_INLINE void close_total(const struct totals *totals, struct total *total)
{
	for (unsigned int i = 0; i < columns.count; i++)
		total->columns[i].sum += totals->running[i];
	total->is_open = False;
}

/* Brings the records up to date, as if the open calls ended now. */
void publish_totals(struct totals *totals);

/* In a forked child: forgets all totals, since those records are the parent's. */
void forget_totals(struct totals *totals);

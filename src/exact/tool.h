/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A Valgrind tool that counts. Valgrind runs one thread at a time, so the translated code adds to
 * one set of counters, and those are swapped with the thread's own as it starts and stops.
 */
#pragma once

#include <pub_tool_basics.h>
#include <pub_tool_tooliface.h>

#include "channel/exact.h"

#define BIT(counter) (1U << (counter))

extern uint64_t live_counts[PL_NR_EXACT];
extern unsigned int enabled_counters;
extern Bool counts_blocks;

IRSB *instrument(VgCallbackClosure *closure, IRSB *block, const VexGuestLayout *layout,
		 const VexGuestExtents *extents, const VexArchInfo *architecture, IRType guest_word,
		 IRType host_word);

/* What one instruction does. */
struct effects {
	uint64_t counts[PL_NR_EXACT]; /* PL_EXACT_TAKEN stays 0, since only a run can tell. */
	Bool repeats;		      /* It has a REP prefix, and jumps to itself for each round. */
	Bool inverted;		      /* Valgrind tests the opposite of this branch's condition. */
};

/* Classifies the instruction whose IMark is the statement `first` of the block. */
struct effects classify(const IRSB *block, int first);

/* The records, which are in the channel if there is one. A forked child starts its own. */
void records_start(const char *channel_address);
struct pl_exact_thread *new_thread_record(void);
struct pl_exact_block *new_block_record(Addr address);

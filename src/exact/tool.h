/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A Valgrind tool that counts. Valgrind runs one thread at a time, so the translated code adds to
 * one set of counters, and those are swapped with the thread's own as it starts and stops. What
 * needs more than a sum goes through the log; see log.h.
 */
#pragma once

/* Valgrind has macros of the same names, and only its headers may define them again. */
#include "base/util.h"

#include <pub_tool_basics.h>
#include <pub_tool_tooliface.h>

#include "channel/exact.h"

#define BIT(counter) (1U << (counter))

/* The counters from the first up to the last. */
#define BITS(first, last) ((BIT(last) << 1) - BIT(first))

#define CACHE_COUNTERS BITS(PL_SIMULATED_FETCH_MISSES, PL_SIMULATED_MEMORY_WRITTEN)

/* The two caches at the first level can each be simulated alone. The outer ones need both. */
#define FIRST_DATA_COUNTERS (BIT(PL_SIMULATED_READ_MISSES) | BIT(PL_SIMULATED_WRITE_MISSES))
#define OUTER_COUNTERS (CACHE_COUNTERS & ~FIRST_DATA_COUNTERS & ~BIT(PL_SIMULATED_FETCH_MISSES))
#define DATA_COUNTERS (FIRST_DATA_COUNTERS | OUTER_COUNTERS)
#define FETCH_COUNTERS (BIT(PL_SIMULATED_FETCH_MISSES) | OUTER_COUNTERS)

#define PREDICTOR_COUNTERS BITS(PL_SIMULATED_CONDITIONAL_MISSES, PL_SIMULATED_INDIRECT_MISSES)

/* For these the optimiser has to keep each write to a register, and with that the load before it.
 */
#define NEEDS_ALL_LOADS (BITS(PL_SIMULATED_READS, PL_SIMULATED_WRITES) | DATA_COUNTERS)

extern uint64_t live_counts[PL_NR_EXACT];

/* Those of the command line, and those that the program has asked for since. */
extern unsigned int enabled_counters;

/* Those that are also kept for each instruction and call stack. It is 0 for 'stat'. */
extern unsigned int tallied_counters;

IRSB *instrument(VgCallbackClosure *closure, IRSB *block, const VexGuestLayout *layout,
		 const VexGuestExtents *extents, const VexArchInfo *architecture, IRType guest_word,
		 IRType host_word);

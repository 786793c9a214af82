/*
 * What the library and the Valgrind tool say to each other. The tool has no libc, so this header
 * needs none.
 */
#pragma once

#include "base/arch.h"

#define PL_NR_CACHE_LEVELS 3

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
	PL_EXACT_BYTES_LOADED,
	PL_EXACT_BYTES_STORED,

	/*
	 * The rest come from models. First, the accesses to the first level of caches. An access
	 * that changes memory in place is a read alone, since its write cannot miss.
	 */
	PL_SIMULATED_FETCHES,
	PL_SIMULATED_READS,
	PL_SIMULATED_WRITES,
	/* Each is followed by the same for the second and the third level. */
	PL_SIMULATED_FETCH_MISSES,
	PL_SIMULATED_READ_MISSES = PL_SIMULATED_FETCH_MISSES + PL_NR_CACHE_LEVELS,
	PL_SIMULATED_WRITE_MISSES = PL_SIMULATED_READ_MISSES + PL_NR_CACHE_LEVELS,
	/* The bytes of the lines that the last level takes from memory, and has to give back. */
	PL_SIMULATED_MEMORY_READ = PL_SIMULATED_WRITE_MISSES + PL_NR_CACHE_LEVELS,
	PL_SIMULATED_MEMORY_WRITTEN,

	/* Mispredicted branches: conditional ones, and jumps and calls to a computed address. */
	PL_SIMULATED_CONDITIONAL_MISSES,
	PL_SIMULATED_INDIRECT_MISSES,
	PL_NR_EXACT,
};

_Static_assert(PL_NR_EXACT <= 32, "an unsigned int holds a mask of counters");

static inline int pl_exact_is_simulated(enum pl_exact_counter counter)
{
	return counter >= PL_SIMULATED_FETCHES;
}

enum pl_cache {
	PL_CACHE_L1I,
	PL_CACHE_L1D,
	PL_CACHE_L2,
	PL_CACHE_L3,
	PL_NR_CACHES,
};

/*
 * The simulated caches. The size of a line is a power of two from 32 to 512, and so is the number
 * of sets at the first level, from 2 on.
 */
struct pl_cache_geometry {
	uint32_t line_size;
	struct pl_cache_shape {
		uint32_t sets, ways;
	} caches[PL_NR_CACHES];
};

/* 32 KB for instructions, 32 KB for data, 1 MB and 8 MB. */
#define PL_DEFAULT_CACHES \
	((struct pl_cache_geometry){ 64, { { 64, 8 }, { 64, 8 }, { 1024, 16 }, { 8192, 16 } } })

/* The target of a counter set that is not of the calling thread alone. */
struct pl_exact_others {
	int32_t id;
	uint8_t is_process; /* All threads of that process count, and not the one with that id. */
	uint8_t inherits;   /* So does all that they start from now on. */
	uint32_t counters;
	uint64_t opened_ns; /* The tool fills it in. */
};

struct pl_exact_sum {
	const struct pl_exact_others *others;
	uint64_t counts[PL_NR_EXACT];
	uint64_t nr_gaps; /* It grows when some work may have gone uncounted. */
	/* A thread was killed or held up with counts unstored. If it is set, none is waited for. */
	uint8_t is_behind;
};

/* A tool's requests start with its two letters. */
enum pl_exact_request {
	PL_EXACT_HELLO = 'P' << 24 | 'L' << 16, /* gives 1 */
	PL_EXACT_ENABLE,			/* a mask of counters, in addition */
	PL_EXACT_READ,				/* the address of a value for each counter */
	PL_EXACT_PAUSE,				/* the calling thread's counters; pauses nest */
	PL_EXACT_RESUME,
	PL_EXACT_GEOMETRY,	/* the address of a struct pl_cache_geometry to fill in */
	PL_EXACT_REGION,	/* the offset in the channel of the thread's innermost region */
	PL_EXACT_FOLLOW_OTHERS, /* the address of a struct pl_exact_others; gives 0 if it cannot */
	PL_EXACT_READ_OTHERS,	/* the address of a struct pl_exact_sum; likewise */
};

/* Gives 0, and costs next to nothing, without the tool. Async-signal-safe. */
static inline uint64_t pl_exact_request(enum pl_exact_request request, uintptr_t argument)
{
	return pl_valgrind_request(request, argument);
}

static inline void pl_resume_counting(const uint64_t *paused)
{
	if (*paused)
		pl_exact_request(PL_EXACT_RESUME, 0);
}

/* Up to the end of the block, --exact leaves out what we run in libc too, so that counts repeat. */
#define PL_UNCOUNTED                                                                 \
	const uint64_t paused __attribute__((cleanup(pl_resume_counting), unused)) = \
		pl_exact_request(PL_EXACT_PAUSE, 0)

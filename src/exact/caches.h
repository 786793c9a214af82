/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The simulated caches of one thread. Each evicts its least recently used line, takes in a line on
 * a write too, and never prefetches. An access that spans two lines misses once at most.
 */
#pragma once

#include "base/util.h"
#include "exact/tool.h"

extern struct pl_cache_geometry cache_geometry;

struct way {
	uint64_t line;
	uint64_t used; /* the clock at its last use, which is even; plus 1 if it has been written */
};

struct cache {
	struct way *ways; /* The first is never used, and those of each set follow. */
	/* By the low bits of a line's number: the index of the way that it was last found in. */
	uint32_t *hints;
	uint64_t hint_mask;
	struct pl_cache_shape shape;
};

#define CLOCK_STEP 2

struct caches {
	struct cache at[PL_NR_CACHES];
	unsigned int line_bits;
	uint64_t clock; /* Whoever makes an access moves it on by CLOCK_STEP. */
};

/* They start empty. */
struct caches *create_caches(void);
void destroy_caches(struct caches *caches);

/*
 * Carries out an access that hits the first level in the way that is hinted at, as nearly all do.
 * Gives false for any other, as for one that spans two lines, which lie in different sets.
 */
PL_INLINE Bool hits_at_once(const struct cache *first, unsigned int line_bits, uint64_t clock,
			    Addr start, SizeT size)
{
	struct way *way = &first->ways[first->hints[start >> line_bits & first->hint_mask]];

	if (unlikely(way->line != (start + size - 1) >> line_bits))
		return False;
	way->used = clock;
	return True;
}

struct misses {
	unsigned int nr_levels;
	unsigned int bytes_read; /* from memory */
};

/* `first` is the cache at the first level that the access goes through. */
struct misses access_caches(struct caches *caches, enum pl_cache first, uint64_t clock, Addr start,
			    SizeT size);

/*
 * After an access that writes: gives the bytes that the last level will now have to write back.
 * They are thus charged to the code that causes them, and not to that which evicts the line.
 */
unsigned int mark_written(struct caches *caches, Addr start, SizeT size);

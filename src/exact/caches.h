/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The simulated caches of one thread. Each evicts its least recently used line, takes in a line on
 * a write too, and never prefetches. An access that spans two lines misses once at most.
 */
#pragma once

#include "base/util.h"
#include "exact/tool.h"

extern struct pl_cache_geometry cache_geometry;

struct cache {
	/* Each set's lines, the latest first. A tag is twice a line's number, plus 1 if written. */
	uint64_t *tags;
	uint64_t sets, ways;
};

struct caches {
	struct cache at[PL_NR_CACHES];
	unsigned int line_bits;
};

/* They start empty. */
struct caches *create_caches(void);
void destroy_caches(struct caches *caches);

/* Whether an access lies in the latest line of its set at the first level, and so does nothing. */
PL_INLINE Bool is_latest(const struct cache *first, unsigned int line_bits, Addr start, SizeT size)
{
	return first->tags[(start >> line_bits & (first->sets - 1)) * first->ways] ==
	       (start + size - 1) >> line_bits << 1;
}

struct misses {
	unsigned int nr_levels;
	unsigned int bytes_read; /* from memory */
};

/* `first` is the cache at the first level that the access goes through. */
struct misses access_caches(struct caches *caches, enum pl_cache first, Addr start, SizeT size);

/*
 * After an access that writes: gives the bytes that the last level will now have to write back.
 * They are thus charged to the code that causes them, and not to that which evicts the line.
 */
unsigned int mark_written(struct caches *caches, Addr start, SizeT size);

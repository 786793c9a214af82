/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The simulated caches of one thread. Each evicts its least recently used line, takes in a line on
 * a write too, and never prefetches. An access that spans two lines misses once at most.
 */
#pragma once

#include "exact/tool.h"

#define NR_HINTS 4096

extern struct pl_cache_geometry cache_geometry;

/* Nearly all accesses hit the first level, so there a hit only notes the time. */
struct way {
	uint64_t line;
	uint64_t used; /* the clock at its last use */
};

struct first_cache {
	/* By the low bits of a line's number: the way that had it last. */
	struct way *hints[NR_HINTS];
	struct way *ways;
	struct pl_cache_shape shape;
};

/* The others are large, and so are kept small. */
struct outer_cache {
	/* Each set's lines, the latest first. A tag is twice a line's number, plus 1 if written. */
	uint64_t *tags;
	struct pl_cache_shape shape;
};

struct caches {
	struct first_cache code, data;
	struct outer_cache second, third;
	unsigned int line_bits;
	uint64_t clock; /* Whoever makes an access moves it on. */
};

/* They start empty. */
struct caches *create_caches(void);
void destroy_caches(struct caches *caches);

/*
 * Each of the rest takes the numbers of an access's first and last line.
 *
 * This one carries out an access that hits in the way that is hinted at. It gives false for any
 * other, as for one that spans two lines, since those lie in different sets.
 */
PL_INLINE Bool hits_at_once(const struct first_cache *cache, uint64_t line, uint64_t last,
			    uint64_t clock)
{
	struct way *way = cache->hints[line % NR_HINTS];

	if (unlikely(way->line != last))
		return False;
	way->used = clock;
	return True;
}

/* Carries out any access at the first level. Gives whether it has missed. */
Bool misses_first(struct first_cache *cache, uint64_t line, uint64_t last, uint64_t clock);

/* Has the host fetch what the next two will need. */
void prepare_outer(const struct caches *caches, uint64_t line);

struct outer_misses {
	unsigned int nr_levels; /* 0, 1 or 2 */
	unsigned int nr_lines;	/* that are read from memory */
};

/* For an access that has missed the first level. */
struct outer_misses access_outer(struct caches *caches, uint64_t line, uint64_t last);

/*
 * After any access that writes: gives how many more lines the last level will have to write back.
 * They are thus charged to the code that causes them, and not to that which evicts them.
 */
unsigned int mark_written(struct caches *caches, uint64_t line, uint64_t last);

/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "exact/caches.h"

#include <pub_tool_aspacemgr.h>
#include <pub_tool_libcassert.h>
#include <pub_tool_libcbase.h>
#include <pub_tool_libcprint.h>
#include <pub_tool_vki.h>

/* The tools' own VG_(am_shadow_alloc) has another type in newer releases of Valgrind. */
extern SysRes VG_(am_mmap_anon_float_valgrind)(SizeT size);

#define WRITTEN 1
#define HINTS_FOR_A_LINE 4
#define WAY_BITS 6 /* A set has at most 64. */

struct pl_cache_geometry cache_geometry;

static SizeT nr_ways_of(struct pl_cache_shape shape)
{
	return 1 + (SizeT)shape.sets * shape.ways;
}

static SizeT nr_hints_of(struct pl_cache_shape shape)
{
	return (SizeT)HINTS_FOR_A_LINE << (63 - __builtin_clzl(nr_ways_of(shape)));
}

/* The tables follow the struct, in pages that take memory only once they are used. */
static SizeT bytes_of_caches(void)
{
	SizeT size = VG_ROUNDUP(sizeof(struct caches), sizeof(struct way));

	for (int i = 0; i < PL_NR_CACHES; i++)
		size += sizeof(struct way) * nr_ways_of(cache_geometry.caches[i]) +
			sizeof(uint32_t) * nr_hints_of(cache_geometry.caches[i]);
	return VG_PGROUNDUP(size);
}

struct caches *create_caches(void)
{
	SysRes mapped = VG_(am_mmap_anon_float_valgrind)(bytes_of_caches());

	if (sr_isError(mapped)) {
		VG_(printf)("perfloom: there is no memory for the simulated caches\n");
		VG_(exit)(1);
	}

	struct caches *caches = (void *)sr_Res(mapped);
	struct way *ways = (struct way *)VG_ROUNDUP(caches + 1, sizeof(struct way));

	caches->line_bits = (unsigned int)VG_(log2)(cache_geometry.line_size);
	for (int i = 0; i < PL_NR_CACHES; i++) {
		struct pl_cache_shape shape = cache_geometry.caches[i];

		uint32_t *hints = (uint32_t *)(ways + nr_ways_of(shape));

		caches->at[i] = (struct cache){ ways, hints, nr_hints_of(shape) - 1, shape };
		ways = (struct way *)(hints + nr_hints_of(shape));
	}
	return caches;
}

void destroy_caches(struct caches *caches)
{
	if (caches)
		VG_(am_munmap_valgrind)((Addr)caches, bytes_of_caches());
}

/* Gives the way that holds a line, or else the one of its set that was used least recently. */
static PL_NOINLINE struct way *search(const struct cache *cache, uint64_t line)
{
	uint64_t sets = cache->shape.sets,
		 set = sets & (sets - 1) ? line % sets : line & (sets - 1);
	struct way *way = cache->ways + 1 + set * cache->shape.ways;
	uint64_t least = UINT64_MAX;

	/* The index goes into the low bits of what is compared, so that this needs no branch. */
	for (uint64_t i = 0; i < cache->shape.ways; i++)
		least = pl_min(least, (way[i].used + 1) * (way[i].line != line) << WAY_BITS | i);
	way += least % (1 << WAY_BITS);
	cache->hints[line & cache->hint_mask] = (uint32_t)(way - cache->ways);
	return way;
}

PL_INLINE struct way *find(const struct cache *cache, uint64_t line)
{
	struct way *way = &cache->ways[cache->hints[line & cache->hint_mask]];

	return way->line == line ? way : search(cache, line);
}

/* Gives whether the line was missing. */
PL_INLINE Bool touch_first(const struct cache *first, uint64_t line, uint64_t clock)
{
	struct way *way = find(first, line);
	Bool is_missing = way->line != line;

	*way = (struct way){ line, clock };
	return is_missing;
}

/* Gives whether the use was news to the way. */
static Bool pass_on_use(const struct way *from, struct way *to)
{
	if (from->line != to->line || from->used <= to->used)
		return False;
	to->used = from->used | (to->used & WRITTEN);
	return True;
}

/*
 * The third level includes the second, and evicts as if it had seen the hits there too. Telling it
 * of each would be slow, so it learns of a line's last use only when either is about to evict that.
 * Gives whether the line was missing there.
 */
static PL_NOINLINE Bool fill_second(struct caches *caches, struct way *victim, uint64_t line,
				    uint64_t clock)
{
	const struct cache *second = &caches->at[PL_CACHE_L2], *third = &caches->at[PL_CACHE_L3];
	struct way *way;

	pass_on_use(victim, find(third, victim->line));
	*victim = (struct way){ line, clock };
	do
		way = find(third, line);
	while (way->line != line && way->line && pass_on_use(find(second, way->line), way));

	Bool is_missing = way->line != line;

	*way = (struct way){ line, clock | (is_missing ? 0 : way->used & WRITTEN) };
	return is_missing;
}

struct misses access_caches(struct caches *caches, enum pl_cache first, uint64_t clock, Addr start,
			    SizeT size)
{
	uint64_t line = start >> caches->line_bits, last = (start + size - 1) >> caches->line_bits;
	struct misses misses = { touch_first(&caches->at[first], line, clock) };

	if (unlikely(last != line))
		misses.nr_levels |= touch_first(&caches->at[first], last, clock);
	for (; misses.nr_levels && line <= last; line++) {
		struct way *way = find(&caches->at[PL_CACHE_L2], line);

		if (way->line == line) {
			way->used = clock;
		} else if (fill_second(caches, way, line, clock)) {
			misses.nr_levels = 3;
			misses.bytes_read += cache_geometry.line_size;
		} else {
			misses.nr_levels = pl_max(misses.nr_levels, 2);
		}
	}
	return misses;
}

unsigned int mark_written(struct caches *caches, Addr start, SizeT size)
{
	uint64_t line = start >> caches->line_bits, last = (start + size - 1) >> caches->line_bits;
	unsigned int nr_lines = 0;

	for (; line <= last; line++) {
		struct way *way = find(&caches->at[PL_CACHE_L3], line);

		if (way->line == line) {
			nr_lines += !(way->used & WRITTEN);
			way->used |= WRITTEN;
		}
	}
	return nr_lines << caches->line_bits;
}

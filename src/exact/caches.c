/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "exact/caches.h"

#include <pub_tool_aspacemgr.h>
#include <pub_tool_libcassert.h>
#include <pub_tool_libcbase.h>
#include <pub_tool_libcprint.h>

#include <pub_tool_vki.h>

#define WRITTEN 1
#define WAY_BITS 6 /* A set has at most 64. */
#define HOST_LINE 64

/* The tools' own VG_(am_shadow_alloc) has another type in newer releases of Valgrind. */
extern SysRes VG_(am_mmap_anon_float_valgrind)(SizeT size);

struct pl_cache_geometry cache_geometry;

static SizeT bytes_of(enum pl_cache cache)
{
	struct pl_cache_shape shape = cache_geometry.caches[cache];

	return VG_ROUNDUP((cache < PL_CACHE_L2 ? sizeof(struct way) : sizeof(uint64_t)) *
				  shape.sets * shape.ways,
			  HOST_LINE);
}

/* The tables follow the struct, in pages that take memory only once they are used. */
static SizeT offset_of_table(enum pl_cache cache)
{
	SizeT offset = VG_ROUNDUP(sizeof(struct caches), HOST_LINE);

	for (enum pl_cache earlier = 0; earlier < cache; earlier++)
		offset += bytes_of(earlier);
	return offset;
}

static void *table_of(struct caches *caches, enum pl_cache cache)
{
	return (char *)caches + offset_of_table(cache);
}

static void start_first(struct caches *caches, struct first_cache *first, enum pl_cache cache)
{
	static struct way no_way = { .line = UINT64_MAX };

	first->ways = table_of(caches, cache);
	first->shape = cache_geometry.caches[cache];
	for (int i = 0; i < NR_HINTS; i++)
		first->hints[i] = &no_way;
}

struct caches *create_caches(void)
{
	SizeT size = VG_PGROUNDUP(offset_of_table(PL_NR_CACHES));
	SysRes mapped = VG_(am_mmap_anon_float_valgrind)(size);

	if (sr_isError(mapped)) {
		VG_(printf)("perfloom: there is no memory for the simulated caches\n");
		VG_(exit)(1);
	}

	struct caches *caches = (struct caches *)sr_Res(mapped);

	caches->line_bits = (unsigned int)VG_(log2)(cache_geometry.line_size);
	start_first(caches, &caches->code, PL_CACHE_L1I);
	start_first(caches, &caches->data, PL_CACHE_L1D);
	caches->second = (struct outer_cache){ table_of(caches, PL_CACHE_L2),
					       cache_geometry.caches[PL_CACHE_L2] };
	caches->third = (struct outer_cache){ table_of(caches, PL_CACHE_L3),
					      cache_geometry.caches[PL_CACHE_L3] };
	return caches;
}

void destroy_caches(struct caches *caches)
{
	if (caches)
		VG_(am_munmap_valgrind)((Addr)caches, VG_PGROUNDUP(offset_of_table(PL_NR_CACHES)));
}

/* Gives whether the line was missing. */
PL_INLINE Bool touch_first(struct first_cache *cache, uint64_t line, uint64_t clock)
{
	struct way *way = cache->ways + (line & (cache->shape.sets - 1)) * cache->shape.ways;
	uint64_t least = UINT64_MAX;

	/* It finds the line's way, or else the oldest. The index is in the low bits, to need no
	 * branch. */
	for (uint64_t i = 0, count = cache->shape.ways; i < count; i++)
		least = pl_min(least, (way[i].line == line ? 0 : way[i].used + 1) << WAY_BITS | i);
	way += least % (1 << WAY_BITS);
	*way = (struct way){ line, clock };
	cache->hints[line % NR_HINTS] = way;
	return least >> WAY_BITS != 0;
}

Bool misses_first(struct first_cache *cache, uint64_t line, uint64_t last, uint64_t clock)
{
	if (likely(line == last))
		return touch_first(cache, line, clock);

	Bool misses = !hits_at_once(cache, line, line, clock) && touch_first(cache, line, clock);

	return (!hits_at_once(cache, last, last, clock) && touch_first(cache, last, clock)) ||
	       misses;
}

PL_INLINE uint64_t *set_of(const struct outer_cache *cache, uint64_t line)
{
	uint64_t sets = cache->shape.sets;

	return cache->tags +
	       (likely(!(sets & (sets - 1))) ? line & (sets - 1) : line % sets) * cache->shape.ways;
}

void prepare_outer(const struct caches *caches, uint64_t line)
{
	const char *second = (const char *)set_of(&caches->second, line);
	const char *third = (const char *)set_of(&caches->third, line);

	__builtin_prefetch(second);
	__builtin_prefetch(second + HOST_LINE);
	__builtin_prefetch(third);
	__builtin_prefetch(third + HOST_LINE);
}

/* Moves a line to the front of its set, in the pass that seeks it. Gives whether it was missing. */
PL_INLINE Bool touch_outer(const struct outer_cache *cache, uint64_t line)
{
	uint64_t *set = set_of(cache, line), carried = line << 1;

	for (uint64_t *way = set, *end = set + cache->shape.ways; way < end; way++) {
		uint64_t tag = *way;

		*way = carried;
		if (tag >> 1 == line) {
			*set = tag;
			return False;
		}
		carried = tag;
	}
	return True;
}

struct outer_misses access_outer(struct caches *caches, uint64_t line, uint64_t last)
{
	struct outer_misses misses = { 0 };

	/* The third level includes the second, so it has to know of the hits there too. */
	for (; line <= last; line++) {
		Bool in_second = touch_outer(&caches->second, line);
		Bool in_both = touch_outer(&caches->third, line) & in_second;

		misses.nr_levels = pl_max(misses.nr_levels, (unsigned int)in_second + in_both);
		misses.nr_lines += in_both;
	}
	return misses;
}

unsigned int mark_written(struct caches *caches, uint64_t line, uint64_t last)
{
	unsigned int nr_lines = 0;

	for (; line <= last; line++) {
		uint64_t *way = set_of(&caches->third, line), *end = way + caches->third.shape.ways;

		while (way < end && *way >> 1 != line)
			way++;
		if (way < end) {
			nr_lines += !(*way & WRITTEN);
			*way |= WRITTEN;
		}
	}
	return nr_lines;
}

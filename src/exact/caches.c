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

struct pl_cache_geometry cache_geometry;

/* The tags follow the struct, in pages that take memory only once they are used. */
static SizeT bytes_of_caches(void)
{
	SizeT size = sizeof(struct caches);

	for (int i = 0; i < PL_NR_CACHES; i++)
		size += sizeof(uint64_t) * cache_geometry.caches[i].sets *
			cache_geometry.caches[i].ways;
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
	uint64_t *tags = (uint64_t *)(caches + 1);

	caches->line_bits = (unsigned int)VG_(log2)(cache_geometry.line_size);
	for (int i = 0; i < PL_NR_CACHES; i++) {
		struct pl_cache_shape shape = cache_geometry.caches[i];

		caches->at[i] = (struct cache){ tags, shape.sets, shape.ways };
		tags += (SizeT)shape.sets * shape.ways;
	}
	return caches;
}

void destroy_caches(struct caches *caches)
{
	if (caches)
		VG_(am_munmap_valgrind)((Addr)caches, bytes_of_caches());
}

PL_INLINE uint64_t *set_of(const struct cache *cache, uint64_t line)
{
	uint64_t mask = cache->sets - 1;

	return cache->tags +
	       (likely(!(cache->sets & mask)) ? line & mask : line % cache->sets) * cache->ways;
}

/* Moves a line to the front of its set, in the pass that seeks it. Gives whether it was missing. */
PL_INLINE Bool touch(const struct cache *cache, uint64_t line)
{
	uint64_t *set = set_of(cache, line), carried = line << 1;

	for (uint64_t way = 0, ways = cache->ways; way < ways; way++) {
		uint64_t tag = set[way];

		set[way] = carried;
		if (tag >> 1 == line) {
			set[0] = tag;
			return False;
		}
		carried = tag;
	}
	return True;
}

/* Gives how many of the lines were missing. */
PL_INLINE unsigned int touch_lines(const struct cache *cache, uint64_t first, uint64_t last)
{
	unsigned int nr_missing = touch(cache, first);

	return unlikely(last != first) ? nr_missing + touch(cache, last) : nr_missing;
}

struct misses access_caches(struct caches *caches, enum pl_cache first, Addr start, SizeT size)
{
	uint64_t line = start >> caches->line_bits, last = (start + size - 1) >> caches->line_bits;

	if (!touch_lines(&caches->at[first], line, last))
		return (struct misses){ 0 };

	/* The third level includes the second, so it has to know of the hits there too. */
	unsigned int in_second = touch_lines(&caches->at[PL_CACHE_L2], line, last);
	unsigned int in_third = touch_lines(&caches->at[PL_CACHE_L3], line, last);

	if (!in_second)
		return (struct misses){ 1 };
	return (struct misses){ in_third ? 3 : 2, in_third << caches->line_bits };
}

static Bool mark_line(const struct cache *cache, uint64_t line)
{
	uint64_t *set = set_of(cache, line);

	for (uint64_t way = 0; way < cache->ways; way++) {
		if (set[way] >> 1 != line)
			continue;

		Bool was_clean = !(set[way] & WRITTEN);

		set[way] |= WRITTEN;
		return was_clean;
	}
	return False;
}

unsigned int mark_written(struct caches *caches, Addr start, SizeT size)
{
	uint64_t line = start >> caches->line_bits, last = (start + size - 1) >> caches->line_bits;
	unsigned int nr_lines = 0;

	for (; line <= last; line++)
		nr_lines += mark_line(&caches->at[PL_CACHE_L3], line);
	return nr_lines << caches->line_bits;
}

/* Ranges of addresses, which may overlap, each with a value. All zeros is an empty list. */
#pragma once

#include "base/vec.h"

struct pl_range {
	uint64_t start, end;
	uint64_t value;
	uint64_t reach; /* the highest end of this range and of all before it */
};

typedef PL_VEC(struct pl_range) pl_ranges;

/* Comes after the last range is added, and before any search. */
void pl_ranges_sort(pl_ranges *ranges);

/* The last range that starts at the address or before it, or NULL. */
const struct pl_range *pl_ranges_floor(const pl_ranges *ranges, uint64_t address);

/* Visits the ranges that hold an address, the one that starts last first. */
#define pl_ranges_for_each_at(range, ranges, address)                           \
	for (const struct pl_range *(range) = pl_ranges_floor(ranges, address); \
	     (range) && (range)->reach > (address);                             \
	     (range) = (range) == (ranges)->items ? NULL : (range)-1)           \
		if ((range)->end > (address))

/* The first of those, or NULL. */
static inline const struct pl_range *pl_ranges_find(const pl_ranges *ranges, uint64_t address)
{
	pl_ranges_for_each_at(range, ranges, address)
		return range;
	return NULL;
}

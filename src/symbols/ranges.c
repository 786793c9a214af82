#include "symbols/ranges.h"

static int compare_starts(const void *left, const void *right)
{
	const struct pl_range *a = left, *b = right;

	return pl_compare(a->start, b->start) ?: pl_compare(a->value, b->value);
}

void pl_ranges_sort(pl_ranges *ranges)
{
	uint64_t reach = 0;

	pl_vec_sort(ranges, compare_starts);
	pl_vec_for_each(range, ranges)
		range->reach = reach = pl_max(reach, range->end);
}

const struct pl_range *pl_ranges_floor(const pl_ranges *ranges, uint64_t address)
{
	size_t low = 0, high = ranges->count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (ranges->items[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? &ranges->items[low - 1] : NULL;
}

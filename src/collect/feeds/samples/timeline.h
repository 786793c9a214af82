/*
 * When the samples were taken: for each slice of time, a cell for each row of `sample` or
 * `wait` that has any.
 *
 * The cells are limited. At the limit the slices get wider, which loses nothing but resolution. If
 * only a few thousand are left, light cells are thinned instead: a random draw of them takes over
 * the weight of the others, so that each slice keeps its total, and each stack its expected share.
 */
#pragma once

#include "base/clock.h"
#include "profile/build.h"

#define PL_FINEST_SLICE_NS (10 * NS_PER_MS)
#define PL_MOST_CELLS (3 << 19)

struct pl_timeline {
	enum pl_table_id table; /* `sample_time` or `wait_time` */
	size_t most_cells;
	uint64_t slice_ns;
	uint64_t least_weight; /* Lighter cells get thinned. It is 0 as long as none has been. */

	PL_VEC(struct pl_cell {
		uint32_t slice;
		uint32_t sample_id : 31;
		uint32_t is_written : 1;
		uint64_t count, weight;
	})
	cells;
	size_t nr_sorted;   /* Those after them are new, and may repeat others. */
	bool was_compacted; /* since the last write, so that all rows have to be replaced */
	uint64_t nr_draws;
};

static inline struct pl_timeline pl_timeline_for(enum pl_table_id table, size_t most_cells)
{
	return (struct pl_timeline){ table, most_cells, PL_FINEST_SLICE_NS };
}

void pl_timeline_free(struct pl_timeline *timeline);

int pl_timeline_add(struct pl_timeline *timeline, uint64_t time_ns, uint32_t sample_id,
		    uint64_t count, uint64_t weight);

/* Drops the cells before a time. */
int pl_timeline_forget(struct pl_timeline *timeline, uint64_t time_ns);

/* Brings the table up to date. */
int pl_timeline_write(struct pl_timeline *timeline, struct pl_profile *profile);

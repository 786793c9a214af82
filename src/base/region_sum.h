/* What calls of a region come to, and the one way of merging those of several threads. */
#pragma once

#include "base/figure.h"

/* A number that is not known is PERFLOOM_UNKNOWN. */
struct pl_region_sum {
	uint64_t calls;
	uint64_t open; /* calls that never ended */
	uint64_t wall_ns;
	uint64_t self_wall_ns;
	uint64_t min_wall_ns; /* of one call that has ended */
	uint64_t max_wall_ns; /* of one call, ended or not */
	/*
	 * The thread has only been in the region as one of an OpenMP team. In a sum it adds its
	 * events, but no wall time, since that has passed for the thread that made the call as
	 * well.
	 */
	bool in_team;
	/* A figure for each event, with the regions inside and without them. */
	struct pl_figure *wholes;
	struct pl_figure *selves;
};

/* Makes `sum` equal to `first`. `figures` is its room for twice `nr_events` figures. */
void pl_region_sum_start(struct pl_region_sum *sum, struct pl_figure *figures,
			 const struct pl_region_sum *first, size_t nr_events);

void pl_region_sum_add(struct pl_region_sum *sum, const struct pl_region_sum *part,
		       size_t nr_events);

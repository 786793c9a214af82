/*
 * Slices on one track of a trace have to nest. So a thread or a GPU queue gets as many tracks,
 * called lanes, as it has slices that overlap in any other way.
 */
#pragma once

#include "views/region_list.h"

struct pl_slice {
	uint64_t start_ns, end_ns;
	uint64_t region_id; /* It is 0 for a kernel, which nests with nothing. */
	bool open;	    /* The call never ended. */
};

struct pl_lane {
	uint64_t
		tid; /* The lane's id in the trace. It is 0 in a new lane, for the caller to set. */
	PL_VEC(struct pl_slice)
	enclosing; /* The slices that the next may nest in, outermost first. */
};

typedef PL_VEC(struct pl_lane) pl_lane_list;

/* Puts a slice in its parent's lane, the first free one or a new one. NULL if out of memory. */
struct pl_lane *pl_lanes_place(pl_lane_list *lanes, const struct pl_region_list *regions,
			       struct pl_slice slice);

void pl_lanes_free(pl_lane_list *lanes);

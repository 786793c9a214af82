#include "export/trace_lanes.h"

/* By times alone, a region would nest in any start/stop range that happens to cover it. */
static bool encloses(const struct pl_region_list *regions, const struct pl_slice *outer,
		     const struct pl_slice *inner)
{
	if (inner->end_ns > outer->end_ns)
		return false;
	for (uint64_t id = inner->region_id; id > outer->region_id;) {
		id = pl_region_at(regions, id)->parent_id;
		if (id == outer->region_id)
			return true;
	}
	return false;
}

static struct pl_lane *find_lane(pl_lane_list *lanes, const struct pl_region_list *regions,
				 const struct pl_slice *slice)
{
	struct pl_lane *vacant = NULL;

	pl_vec_for_each(lane, lanes) {
		size_t depth = lane->enclosing.count;

		while (depth && lane->enclosing.items[depth - 1].end_ns <= slice->start_ns)
			depth--;
		/* Kernels come in launch order, so an ended one may still overlap the next. */
		if (slice->region_id)
			lane->enclosing.count = depth;
		if (depth && encloses(regions, &lane->enclosing.items[depth - 1], slice))
			return lane;
		if (!depth && !vacant)
			vacant = lane;
	}
	if (vacant)
		vacant->enclosing.count = 0;
	return vacant;
}

struct pl_lane *pl_lanes_place(pl_lane_list *lanes, const struct pl_region_list *regions,
			       struct pl_slice slice)
{
	struct pl_lane *lane = find_lane(lanes, regions, &slice);

	if (!lane && pl_vec_push(lanes, (struct pl_lane){ 0 }) == 0)
		lane = &lanes->items[lanes->count - 1];
	return lane && pl_vec_push(&lane->enclosing, slice) == 0 ? lane : NULL;
}

void pl_lanes_free(pl_lane_list *lanes)
{
	pl_vec_for_each(lane, lanes)
		pl_vec_free(&lane->enclosing);
	pl_vec_free(lanes);
}

/* Reading this process's own regions. */
#pragma once

#include "base/paths.h"
#include "channel/snapshot.h"

typedef int pl_track_visitor(const struct pl_track *track, struct pl_snapshot *snapshot,
			     void *data);

int pl_each_own_track(pl_track_visitor *visit, void *data);

const char *pl_meter_name(size_t meter);

/* The data of a path. The figures are as in a snapshot. */
struct pl_merged_region {
	uint64_t calls;
	uint64_t open;
	struct pl_figure figures[];
};

int pl_merge_snapshot(struct pl_paths *paths, struct pl_snapshot *snapshot);

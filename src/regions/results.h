/* Reading this process's own regions. */
#pragma once

#include "base/paths.h"
#include "channel/snapshot.h"

typedef int pl_track_visitor(const struct pl_track *track, struct pl_snapshot *snapshot,
			     void *data);

int pl_each_own_track(pl_track_visitor *visit, void *data);

/* The name of a snapshot's event. */
const char *pl_region_event_name(size_t index);

/* Adds a thread's regions to a tree in which the data of each path is a struct pl_region_sum. */
int pl_merge_snapshot(struct pl_paths *paths, struct pl_snapshot *snapshot);

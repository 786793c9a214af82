/* The regions of one thread, copied out of the channel and worked out into figures. */
#pragma once

#include "base/region_sum.h"
#include "base/vec.h"
#include "channel/cursor.h"

struct pl_snapshot_region {
	uint64_t offset;
	size_t parent;	  /* its index plus 1; 0 at the top */
	const char *name; /* in the channel, and so not to be taken for terminated */
	size_t length;
	struct pl_region_sum sum;
	uint64_t age_ns; /* of the call that is open now, if there is one */
	int64_t idle_ns; /* how long the thread was off its CPU while this was the innermost */
	size_t id;	 /* for the caller's use */
};

/* Parents come before their children. All zeros is an empty one, and it can be used again. */
struct pl_snapshot {
	size_t nr_events; /* CPU time is the first, and the image's events follow. */
	PL_VEC(struct pl_snapshot_region) regions;
	PL_VEC(struct pl_figure) figures;
};

/* The moment up to which open regions count. */
struct pl_horizon {
	uint64_t ticks;
	uint64_t scale;
	struct pl_figure cpu_ns; /* the thread's clock at that moment */
};

/* Stops at damage, which the cursor then shows. Fails only for lack of memory. */
int pl_snapshot_take(struct pl_snapshot *snapshot, struct pl_cursor *cursor,
		     const struct pl_image *image, const struct pl_track *track,
		     struct pl_horizon horizon);

/*
 * Leaves what has happened since an earlier snapshot of the same track, taken with the same scale.
 * The shortest and longest call of a region that was there already are then unknown.
 */
void pl_snapshot_subtract(struct pl_snapshot *snapshot, const struct pl_snapshot *earlier);

void pl_snapshot_free(struct pl_snapshot *snapshot);

/* NULL if there is none. */
struct pl_snapshot_region *pl_snapshot_find(const struct pl_snapshot *snapshot, uint64_t offset);

/* For a count of mishaps: the topic of its note, and a sentence that follows the number. */
extern const struct pl_mishap_text {
	const char *topic;
	const char *text;
} pl_mishap_texts[PL_NR_MISHAPS];

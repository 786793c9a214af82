/* The call tree of one thread, copied out of the channel and worked out into figures. */
#pragma once

#include "base/figure.h"
#include "base/vec.h"
#include "channel/cursor.h"

struct pl_snapshot_region {
	uint64_t offset;
	size_t parent;	  /* its index plus 1; 0 at the top */
	const char *name; /* in the channel, and so not to be taken for terminated */
	size_t length;
	uint64_t calls;
	uint64_t open;	 /* calls that never ended */
	bool on_stack;	 /* one of them is open right now, */
	uint64_t age_ns; /* since this long */
	size_t id;	 /* for the caller's use */
};

/* Parents come before their children. All zeros is an empty one, and it can be used again. */
struct pl_snapshot {
	size_t nr_meters;
	PL_VEC(struct pl_snapshot_region) regions;
	PL_VEC(struct pl_figure) figures;
};

/* Up to when open regions count. */
struct pl_horizon {
	uint64_t ticks;
	uint64_t scale;
	struct pl_figure cpu_ns; /* the thread's clock at that time */
};

/* Stops at damage, which the cursor then shows. Fails only for lack of memory. */
int pl_snapshot_take(struct pl_snapshot *snapshot, struct pl_cursor *cursor,
		     const struct pl_image *image, const struct pl_track *track,
		     struct pl_horizon horizon);

void pl_snapshot_free(struct pl_snapshot *snapshot);

/* NULL if there is none. */
struct pl_snapshot_region *pl_snapshot_find(const struct pl_snapshot *snapshot, uint64_t offset);

/* A region's figure for each meter, and after those the same without its children's. */
static inline struct pl_figure *pl_snapshot_figures(const struct pl_snapshot *snapshot,
						    size_t index)
{
	return &snapshot->figures.items[2 * index * snapshot->nr_meters];
}

/* For a count of mishaps: the topic of its note, and a sentence that follows the number. */
extern const struct pl_mishap_text {
	const char *topic;
	const char *text;
} pl_mishap_texts[PL_NR_MISHAPS];

/* Checked reading of the region records, which may be damaged, or changing. Async-signal-safe. */
#pragma once

#include "base/print.h"
#include "channel/extents.h"
#include "channel/regions.h"

struct pl_cursor {
	const struct pl_extents *extents;
	uint64_t budget; /* bytes left to read, so that links in a circle cannot hold us */
	bool damaged;
};

/* For reading each record once. */
struct pl_cursor pl_cursor_over(const struct pl_extents *extents);

/* These give NULL for offset 0, and also for damage, which they note in the cursor. */

const void *pl_cursor_take(struct pl_cursor *cursor, uint64_t offset, uint64_t size);

/* The copies are checked. What follows each record is in reach through the pointer. */
const struct pl_image *pl_cursor_image(struct pl_cursor *cursor, uint64_t offset,
				       struct pl_image *copy);
const struct pl_track *pl_cursor_track(struct pl_cursor *cursor, uint64_t offset,
				       struct pl_track *copy);
const struct pl_node *pl_cursor_node(struct pl_cursor *cursor, uint64_t offset, size_t nr_events,
				     struct pl_node *copy);

/* A later time, on both of an image's scales. */
struct pl_image_clock {
	struct pl_instant origin;
	uint64_t now; /* in ticks */
	uint64_t scale;
};

/* As of now. The image has to be of this boot. */
struct pl_image_clock pl_image_clock(const struct pl_image *image);

/* Prints the open regions of each thread of the image at `offset`, which we know as `pid`. */
void pl_print_open_regions(struct pl_printer *printer, const struct pl_extents *extents,
			   uint64_t offset, pid_t pid);

/* How long an open node has been open. */
static inline uint64_t pl_node_age(const struct pl_node *node, uint64_t now, uint64_t scale)
{
	return pl_mul_q32(pl_minus(now, node->wall.total - node->wall.base), scale);
}

/*
 * The one way to read records in the channel, which may be damaged, or changing. In the process
 * that has written them, it is async-signal-safe.
 */
#pragma once

#include "base/print.h"
#include "channel/extents.h"
#include "channel/regions.h"

struct pl_cursor {
	struct pl_extents *extents;
	uint64_t budget; /* bytes left to read, so that links in a circle cannot hold us */
	bool *damaged;	 /* is set when a record makes no sense */
};

/* For reading each record of this process's own extents twice. */
struct pl_cursor pl_cursor_over(struct pl_extents *extents, bool *damaged);

/* Notes damage that the caller has found. Gives NULL. */
void *pl_cursor_fail(struct pl_cursor *cursor);

/* The rest give NULL for offset 0, and also for damage. */

void *pl_cursor_take(struct pl_cursor *cursor, uint64_t offset, uint64_t size);

/* For a record of which only the first `head` bytes are sure to be written. */
void *pl_cursor_take_sparse(struct pl_cursor *cursor, uint64_t offset, uint64_t size,
			    uint64_t head);

/* The copies are checked. What follows each record is in reach through the pointer. */
const struct pl_image *pl_cursor_image(struct pl_cursor *cursor, uint64_t offset,
				       struct pl_image *copy);
struct pl_track *pl_cursor_track(struct pl_cursor *cursor, uint64_t offset, struct pl_track *copy);
const struct pl_node *pl_cursor_node(struct pl_cursor *cursor, uint64_t offset, size_t nr_events,
				     struct pl_node *copy);

/* How the ticks of an image relate to nanoseconds. */
struct pl_image_clock {
	struct pl_instant origin;
	uint64_t now; /* in ticks */
	uint64_t scale;
};

/* As of now. The image has to be of this boot. */
struct pl_image_clock pl_image_clock(const struct pl_image *image);

/* Prints the open regions of each thread of the image at `offset`, which we know as `pid`. */
void pl_print_open_regions(struct pl_printer *printer, struct pl_cursor cursor, uint64_t offset,
			   pid_t pid);

/* How long an open node has been open. */
static inline uint64_t pl_node_age(const struct pl_node *node, uint64_t now, uint64_t scale)
{
	return pl_mul_q32(pl_minus(now, node->wall.total - node->wall.base), scale);
}

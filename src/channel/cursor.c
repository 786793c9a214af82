/* Async-signal-safe. */
#include "channel/cursor.h"

#include "base/usage.h"

struct pl_cursor pl_cursor_over(struct pl_extents *extents, bool *damaged)
{
	struct pl_cursor cursor = { .extents = extents, .damaged = damaged };

	for (unsigned int i = PL_FOLLOW(extents->count); i--;)
		cursor.budget += 2 * extents->items[i].size;
	return cursor;
}

void *pl_cursor_fail(struct pl_cursor *cursor)
{
	*cursor->damaged = true;
	return NULL;
}

void *pl_cursor_take_sparse(struct pl_cursor *cursor, uint64_t offset, uint64_t size, uint64_t head)
{
	void *memory = pl_extents_at(cursor->extents, offset, size);

	if (!offset)
		return NULL;
	if (!memory || head > cursor->budget)
		return pl_cursor_fail(cursor);
	cursor->budget -= head;
	return memory;
}

void *pl_cursor_take(struct pl_cursor *cursor, uint64_t offset, uint64_t size)
{
	return pl_cursor_take_sparse(cursor, offset, size, size);
}

/* Word by word, since the writer may be at work. */
static void *take_copy(struct pl_cursor *cursor, uint64_t offset, void *copy, size_t size)
{
	typedef uint64_t __attribute__((may_alias)) word;
	word *words = pl_cursor_take(cursor, offset, size);

	for (size_t i = 0; words && i < size / sizeof(word); i++)
		((word *)copy)[i] = PL_FOLLOW(words[i]);
	return words;
}

const struct pl_image *pl_cursor_image(struct pl_cursor *cursor, uint64_t offset,
				       struct pl_image *copy)
{
	if (!take_copy(cursor, offset, copy, sizeof(*copy)))
		return NULL;
	copy->trouble[sizeof(copy->trouble) - 1] = '\0';

	const void *image = pl_extents_at(
		cursor->extents, offset, sizeof(*copy) + copy->nr_events * sizeof(copy->events[0]));

	if (!image || copy->magic != PL_IMAGE_MAGIC || !pl_is_pid(copy->pid) ||
	    !pl_is_pid(copy->outer_pid) || copy->nr_events > PERFLOOM_MAX_EVENTS)
		return pl_cursor_fail(cursor);
	return image;
}

struct pl_track *pl_cursor_track(struct pl_cursor *cursor, uint64_t offset, struct pl_track *copy)
{
	struct pl_track *track = take_copy(cursor, offset, copy, sizeof(*copy));

	if (track && (copy->magic != PL_TRACK_MAGIC || !pl_is_pid(copy->tid) ||
		      !pl_is_pid(copy->outer_tid) || (copy->next && copy->next <= offset)))
		return pl_cursor_fail(cursor);
	return track;
}

const struct pl_node *pl_cursor_node(struct pl_cursor *cursor, uint64_t offset, size_t nr_events,
				     struct pl_node *copy)
{
	if (!take_copy(cursor, offset, copy, sizeof(*copy)))
		return NULL;

	const void *node =
		pl_extents_at(cursor->extents, offset, pl_node_size(copy->length, nr_events));

	if (!node || copy->offset != offset || copy->parent >= offset ||
	    (copy->next && copy->next <= offset) || copy->length > PERFLOOM_MAX_REGION_NAME)
		return pl_cursor_fail(cursor);
	return node;
}

struct pl_image_clock pl_image_clock(const struct pl_image *image)
{
	struct pl_instant now = pl_instant_now();
	struct pl_image_clock clock = { image->origin, now.ns, 1ULL << 32 };

	if (image->ticks_from_cpu) {
		clock.now = now.ticks;
		clock.scale = pl_max(pl_scale_between(image->origin, now), 1);
	}
	return clock;
}

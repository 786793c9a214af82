#include "collect/region_index.h"

#include <fcntl.h>

#include "base/error.h"

#define SCALE_SPAN_NS (500 * NS_PER_MS)
#define FRESH_LOOK_NS (100 * NS_PER_US)

void pl_region_index_free(struct pl_region_index *index)
{
	pl_vec_for_each(image, &index->images)
		free(image->copy);
	pl_vec_free(&index->images);
	pl_vec_free(&index->tracks);
	pl_map_free(&index->ids);
	pl_map_free(&index->by_thread);
	pl_vec_free(&index->live_images);
	pl_vec_free(&index->live_tracks);
}

/* `parent` is 0 at the top. Gives 0 if there is no memory. */
static uint32_t find_or_add_region(struct pl_region_index *index, uint32_t parent, const char *name,
				   size_t length)
{
	/* The program may be changing the name, and it has to stay the same while it is added. */
	char copy[PERFLOOM_MAX_REGION_NAME];
	const struct pl_path *path = pl_paths_add(index->paths, parent, copy,
						  strnlen(memcpy(copy, name, length), length));

	index->out_of_memory |= !path;
	return path ? (uint32_t)path->id : 0;
}

static uint32_t add_node(struct pl_region_index *index, struct pl_cursor *cursor, uint64_t offset,
			 uint32_t parent)
{
	struct pl_node copy;
	const struct pl_node *node = pl_cursor_node(cursor, offset, 0, &copy);
	uint32_t id = node && copy.parent ?
			      find_or_add_region(index, parent, node->name, copy.length) :
			      0;
	struct pl_node_id *known = node ? pl_map_get(&index->ids, offset) : NULL;

	if (known)
		known->id = id;
	return id;
}

uint32_t pl_region_of_node(struct pl_region_index *index, uint64_t offset)
{
	const struct pl_node_id *known = pl_map_find(&index->ids, offset);

	if (likely(known) || !offset)
		return known ? known->id : 0;

	struct pl_cursor cursor = pl_channel_cursor(index->channel);
	pl_autovec PL_VEC(uint64_t) unknown = { 0 };
	struct pl_node node;

	/* Up to a node that is known, or past the root, and then down again. */
	for (; !(known = pl_map_find(&index->ids, offset)) &&
	       unknown.count <= PERFLOOM_MAX_REGION_DEPTH &&
	       pl_cursor_node(&cursor, offset, 0, &node);
	     offset = node.parent)
		index->out_of_memory |= pl_vec_push(&unknown, offset) != 0;

	uint32_t id = known ? known->id : 0;

	while (unknown.count)
		id = add_node(index, &cursor, unknown.items[--unknown.count], id);
	return id;
}

/* Gives 1, or 0 if there is no image at the offset, or an error. */
static int add_image(struct pl_region_index *index, uint64_t offset)
{
	pl_autofree struct pl_image *copy = malloc(sizeof(*copy));
	struct pl_known_image image = { copy };

	if (!copy)
		return pl_fail_memory();
	image.live = pl_cursor_image(&index->cursor, offset, copy);
	if (!image.live)
		return 0;
	PL_TRY(pl_vec_push(&index->images, image));
	copy = NULL;
	return pl_vec_push(&index->live_images, (uint32_t)index->images.count - 1) ?: 1;
}

static int add_images(struct pl_region_index *index)
{
	uint64_t known = index->newest_image;

	index->newest_image = PL_FOLLOW(index->channel->header->images);
	for (uint64_t at = index->newest_image; at != known;
	     at = index->images.items[index->images.count - 1].copy->next) {
		int result = add_image(index, at);

		if (result <= 0)
			return result;
	}
	return 0;
}

int pl_region_index_adopt(struct pl_region_index *index, uint64_t offset, pid_t pid)
{
	index->has_adopted = true;
	index->cursor = pl_channel_cursor(index->channel);
	PL_TRY(add_image(index, offset));
	pl_vec_for_each(image, &index->images)
		image->copy->outer_pid = pid;
	return 0;
}

static int add_tracks(struct pl_region_index *index, uint32_t image_index)
{
	struct pl_known_image *image = &index->images.items[image_index];
	uint64_t at = image->last_track ? PL_FOLLOW(image->last_track->next) :
					  PL_FOLLOW(image->live->tracks);
	struct pl_track copy, *live;

	for (; (live = pl_cursor_track(&index->cursor, at, &copy)); at = copy.next) {
		struct pl_thread_tracks *thread =
			pl_map_get(&index->by_thread, { image->copy->outer_pid, copy.outer_tid });

		if (!thread)
			return -ENOMEM;
		PL_TRY(pl_vec_push(&index->tracks,
				   (struct pl_known_track){ at, live, image_index, thread->latest,
							    copy.outer_tid, copy.began_ns }));
		PL_TRY(pl_vec_push(&index->live_tracks, (uint32_t)index->tracks.count - 1));
		thread->latest = (uint32_t)index->tracks.count;
		image->last_track = live;
	}
	return 0;
}

/*
 * Finds new images and tracks. It also reads the ticks and CLOCK_MONOTONIC together, for
 * ticks_at(), since NTP changes their ratio.
 */
static void look(struct pl_region_index *index)
{
	struct pl_instant *instants = index->instants;

	instants[0] = pl_instant_now();
	if (instants[0].ns - instants[1].ns > SCALE_SPAN_NS) {
		instants[2] = instants[1].ns ? instants[1] : pl_tick_state.origin;
		instants[1] = instants[0];
	}
	if (!index->channel->header || !READ_ONCE(index->channel->header->images))
		return;
	index->cursor = pl_channel_cursor(index->channel);
	index->out_of_memory |= !index->has_adopted && add_images(index) != 0;
	pl_vec_for_each(image, &index->live_images)
		index->out_of_memory |= add_tracks(index, *image) != 0;
}

void pl_region_index_refresh(struct pl_region_index *index)
{
	look(index);
	for (uint32_t i = 0; i < index->images.count; i++)
		index->out_of_memory |= add_tracks(index, i) != 0;
}

static uint64_t ticks_at(const struct pl_region_index *index, const struct pl_known_track *track,
			 uint64_t time_ns)
{
	struct pl_instant now = index->instants[0], then = index->instants[2];

	if (!index->images.items[track->image].copy->ticks_from_cpu)
		return time_ns;
	if (!then.ns)
		return now.ticks -
		       pl_mul_div(pl_minus(now.ns, time_ns), 1ULL << 32, pl_tick_scale());
	return now.ticks - pl_mul_div(pl_minus(now.ns, time_ns), now.ticks - then.ticks,
				      pl_max(now.ns - then.ns, 1));
}

struct search {
	const struct pl_logged_interval *found; /* NULL if no interval ends after the time */
	uint64_t number;			/* of that one, or else of the next to come */
	bool missed;				/* The right one may have been overwritten. */
};

/* Finds the first logged interval that ends after a time. */
static struct search search_log(struct pl_region_index *index, const struct pl_known_track *track,
				uint64_t time_ns)
{
	uint64_t end = PL_FOLLOW(track->live->intervals.nr_written);
	uint64_t offset = PL_FOLLOW(track->live->intervals.log),
		 ticks = ticks_at(index, track, time_ns);
	const struct pl_interval_log *log =
		pl_cursor_take_sparse(&index->cursor, offset, sizeof(*log), 0);
	uint64_t size = log ? (uint32_t)READ_ONCE(log->size) : 0;

	if (!size || end <= track->nr_spent ||
	    !pl_cursor_take_sparse(&index->cursor, offset,
				   sizeof(*log) + size * sizeof(log->items[0]), 0))
		return (struct search){ NULL, track->nr_spent };

	uint64_t oldest = pl_max(track->nr_spent, pl_minus(end, size - size / 8));
	uint64_t low = oldest, high = end;

	while (low < high) {
		uint64_t middle = low + (high - low) / 2;

		if (READ_ONCE(log->items[middle & (size - 1)].end) > ticks)
			high = middle;
		else
			low = middle + 1;
	}
	return (struct search){ low < end ? &log->items[low & (size - 1)] : NULL, low,
				low == oldest && oldest > track->nr_spent };
}

/*
 * Whether a track with a task's ids may be that of an earlier holder of those. The task's start
 * alone does not tell, since a forked child has its track before the agent reports its birth.
 */
static bool may_be_of_earlier_task(const struct pl_known_track *track, const struct pl_task *task)
{
	const struct pl_task *earlier = task->earlier;

	return track->began_ns < task->start_ns && earlier &&
	       (!earlier->end_ns || track->began_ns <= earlier->end_ns);
}

/*
 * The track that a thread had at a time: the last that began by then, unless an exec has ended it.
 */
static const struct pl_known_track *track_at(const struct pl_region_index *index,
					     const struct pl_task *task, uint64_t time_ns)
{
	const struct pl_thread_tracks *thread =
		pl_map_find(&index->by_thread, { task->process->pid, task->present_tid });
	const struct pl_known_track *best = NULL;

	for (uint32_t id = thread ? thread->latest : 0; id;
	     id = index->tracks.items[id - 1].earlier) {
		const struct pl_known_track *track = &index->tracks.items[id - 1];

		if (track->began_ns <= time_ns && (!best || track->began_ns > best->began_ns))
			best = track;
	}
	return best && (index->has_adopted || !may_be_of_earlier_task(best, task)) &&
			       pl_process_next_exec(task->process, best->began_ns) > time_ns ?
		       best :
		       NULL;
}

uint32_t pl_region_at_time(struct pl_region_index *index, const struct pl_task *task,
			   uint64_t time_ns)
{
	if (time_ns > index->instants[0].ns)
		look(index);

	const struct pl_known_track *track = track_at(index, task, time_ns);

	if (!track)
		return 0;

	/* A mark logs its interval before it moves the top, so the top has to be read first. */
	uint64_t top = pl_top_node(PL_FOLLOW(track->live->top));
	struct search search = search_log(index, track, time_ns);

	index->nr_misses += search.missed;
	if (search.missed)
		return 0;
	return pl_region_of_node(index, search.found ? READ_ONCE(search.found->node) : top);
}

uint32_t pl_present_region(struct pl_region_index *index, const struct pl_task *task,
			   uint64_t now_ns)
{
	if (now_ns > index->instants[0].ns + FRESH_LOOK_NS)
		look(index);

	const struct pl_known_track *track = track_at(index, task, now_ns);

	return track ? pl_region_of_node(index, pl_top_node(PL_FOLLOW(track->live->top))) : 0;
}

static bool is_over(const struct pl_task *task, uint64_t began_ns, uint64_t time_ns)
{
	return task && ((task->end_ns && task->end_ns < time_ns && task->end_ns > began_ns) ||
			pl_process_next_exec(task->process, began_ns) < time_ns);
}

/* Gives the memory of an ended thread's logs back to the kernel. Each is smaller than the next. */
static void free_logs(struct pl_region_index *index, const struct pl_known_track *track)
{
	uint64_t offset = PL_FOLLOW(track->live->intervals.log), size = UINT32_MAX;

	for (const struct pl_interval_log *log;
	     (log = pl_cursor_take_sparse(&index->cursor, offset, sizeof(*log), 0));
	     offset = READ_ONCE(log->outgrown)) {
		uint64_t own = READ_ONCE(log->size);

		if (own > size / 2)
			break;
		size = own;
		if (!size ||
		    fallocate(index->channel->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
			      (off_t)(offset + sizeof(*log)),
			      (off_t)(size * sizeof(log->items[0]))) != 0)
			break;
	}
}

void pl_region_index_release(struct pl_region_index *index, const struct pl_tree *tree,
			     uint64_t time_ns)
{
	look(index);
	for (size_t i = index->live_tracks.count; i--;) {
		struct pl_known_track *track = &index->tracks.items[index->live_tracks.items[i]];

		track->nr_spent = search_log(index, track, time_ns).number;
		WRITE_ONCE(track->live->intervals.nr_spent, track->nr_spent);
		if (is_over(pl_tree_task(tree, track->tid), track->began_ns, time_ns)) {
			free_logs(index, track);
			pl_vec_drop(&index->live_tracks, i);
		}
	}
	for (size_t i = index->live_images.count; i--;) {
		const struct pl_image *image =
			index->images.items[index->live_images.items[i]].copy;
		const struct pl_process *process = pl_tree_process(tree, image->outer_pid);

		if (process && (process->end_ns > image->origin.ns ||
				pl_process_next_exec(process, image->origin.ns) != UINT64_MAX))
			pl_vec_drop(&index->live_images, i);
	}
}

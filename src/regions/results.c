/* A process's own view of its regions. */
#include "regions/results.h"

#include "base/error.h"
#include "base/paths.h"
#include "regions/tracer.h"

/* The clock of another thread, as the kernel encodes it. */
static struct pl_figure cpu_time_of(pid_t tid)
{
	struct timespec time;

	if (clock_gettime((clockid_t)(~(unsigned int)tid << 3 | 6), &time) != 0)
		return PL_NO_FIGURE;
	return pl_measured(pl_timespec_ns(time));
}

int pl_each_own_track(pl_track_visitor *visit, void *data)
{
	pl_tracer_settle();

	/* Our own memory needs no budget, and it may grow meanwhile. */
	struct pl_cursor cursor = { &pl_arena_extents, UINT64_MAX, &(bool){ false } };
	pl_cleanup(pl_snapshot_free) struct pl_snapshot snapshot = { 0 };
	struct pl_image image;
	struct pl_track track;

	if (!pl_cursor_image(&cursor, pl_own_image(), &image))
		return 0;
	for (uint64_t at = image.tracks; pl_cursor_track(&cursor, at, &track); at = track.next) {
		struct pl_horizon horizon = { .cpu_ns = cpu_time_of(track.tid),
					      .scale = pl_tick_scale() };

		horizon.ticks = pl_ticks();

		int result = pl_snapshot_take(&snapshot, &cursor, &image, &track, horizon) ?:
				     visit(&track, &snapshot, data);

		if (result)
			return result;
	}
	return 0;
}

bool perfloom_regions_empty(void)
{
	pl_tracer_settle();

	PL_GUARD(PL_LOCK_REGIONS);

	pl_list_for_each(struct pl_tracer, tracer, pl_own_image() ? pl_regions.live : NULL) {
		const struct pl_track *track = tracer->track;

		if (pl_top_node(READ_ONCE(track->top)) != track->root ||
		    READ_ONCE(track->unrecorded))
			return false;
	}
	return true;
}

const char *pl_region_event_name(size_t index)
{
	return index ? pl_regions.image->events[index - 1].name : "task-clock";
}

int pl_merge_snapshot(struct pl_paths *paths, struct pl_snapshot *snapshot)
{
	size_t nr_events = snapshot->nr_events;

	paths->data_size = sizeof(struct pl_region_sum) + 2 * nr_events * sizeof(struct pl_figure);
	pl_vec_for_each(region, &snapshot->regions) {
		struct pl_path *path = pl_paths_add(
			paths, region->parent ? snapshot->regions.items[region->parent - 1].id : 0,
			region->name, region->length);

		if (!path)
			return -ENOMEM;

		struct pl_region_sum *sum = path->data;

		if (sum->wholes)
			pl_region_sum_add(sum, &region->sum, nr_events);
		else
			pl_region_sum_start(sum, (struct pl_figure *)(sum + 1), &region->sum,
					    nr_events);
		region->id = path->id;
		path->weight = sum->wall_ns;
	}
	return 0;
}

struct walk {
	perfloom_region_fn *callback;
	void *data;
	pid_t tid;
	size_t nr_events;
};

static int call_back(const struct pl_path *path, void *data)
{
	const struct walk *walk = data;
	const struct pl_region_sum *sum = path->data;
	struct perfloom_region_event events[1 + PERFLOOM_MAX_EVENTS];

	for (size_t i = 0; i < walk->nr_events; i++)
		events[i] =
			(struct perfloom_region_event){ pl_region_event_name(i),
							sum->wholes[i].value, sum->selves[i].value,
							sum->wholes[i].quality };

	struct perfloom_region region = {
		.name = path->name,
		.tid = walk->tid,
		.depth = (uint32_t)path->depth,
		.calls = sum->calls,
		.open = sum->open,
		.wall_ns = sum->wall_ns,
		.self_wall_ns = sum->self_wall_ns,
		.nr_events = walk->nr_events,
		.events = events,
		.min_wall_ns = sum->min_wall_ns,
		.max_wall_ns = sum->max_wall_ns,
	};

	return walk->callback(&region, walk->data);
}

static int walk_track(const struct pl_track *track, struct pl_snapshot *snapshot, void *data)
{
	pl_cleanup(pl_paths_free) struct pl_paths paths = { 0 };
	struct walk *walk = data;

	walk->tid = track->earlier_threads ? 0 : track->tid;
	walk->nr_events = snapshot->nr_events;
	PL_TRY(pl_merge_snapshot(&paths, snapshot));
	return pl_paths_walk(&paths, call_back, walk);
}

int perfloom_regions_walk(perfloom_region_fn *callback, void *data)
{
	PL_KEEP_ERRNO;

	return pl_each_own_track(walk_track, &(struct walk){ callback, data });
}

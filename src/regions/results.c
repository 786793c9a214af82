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

	struct pl_cursor cursor = pl_cursor_over(&pl_arena_extents);
	struct pl_snapshot snapshot = { 0 };
	struct pl_image image;
	struct pl_track track;
	int err = 0;

	/* Our own memory needs no budget, and it may grow meanwhile. */
	cursor.budget = UINT64_MAX;
	if (!pl_cursor_image(&cursor, pl_own_image(), &image))
		return 0;
	for (uint64_t at = image.tracks; !err && pl_cursor_track(&cursor, at, &track);
	     at = track.next) {
		struct pl_horizon horizon = { .cpu_ns = cpu_time_of(track.tid),
					      .scale = pl_tick_scale() };

		horizon.ticks = pl_ticks();
		err = pl_snapshot_take(&snapshot, &cursor, &image, &track, horizon);
		if (!err)
			err = visit(&track, &snapshot, data);
	}
	pl_snapshot_free(&snapshot);
	return err;
}

bool perfloom_regions_empty(void)
{
	pl_tracer_settle();

	PL_GUARD(PL_LOCK_REGIONS);

	pl_list_for_each(struct pl_tracer, tracer, pl_own_image() ? pl_regions.live : NULL) {
		const struct pl_track *track = tracer->track;

		if ((READ_ONCE(track->top) & ~(uint64_t)PL_TOP_LEAVING) != track->root ||
		    READ_ONCE(track->unrecorded))
			return false;
	}
	return true;
}

const char *pl_meter_name(size_t meter)
{
	if (meter < PL_FIXED_METERS)
		return meter == PL_METER_WALL ? "wall" : "task-clock";
	return pl_regions.image->events[meter - PL_FIXED_METERS].name;
}

int pl_merge_snapshot(struct pl_paths *paths, struct pl_snapshot *snapshot)
{
	size_t nr_figures = 2 * snapshot->nr_meters;

	paths->data_size = sizeof(struct pl_merged_region) + nr_figures * sizeof(struct pl_figure);
	for (size_t i = 0; i < snapshot->regions.count; i++) {
		struct pl_snapshot_region *region = &snapshot->regions.items[i];
		const struct pl_figure *figures = pl_snapshot_figures(snapshot, i);
		size_t known = paths->nodes.count;
		struct pl_path *path = pl_paths_add(
			paths, region->parent ? snapshot->regions.items[region->parent - 1].id : 0,
			region->name, region->length);

		if (!path)
			return -ENOMEM;

		struct pl_merged_region *merged = path->data;

		region->id = path->id;
		path->weight += figures[PL_METER_WALL].value;
		merged->calls += region->calls;
		merged->open += region->open;
		for (size_t j = 0; j < nr_figures; j++)
			merged->figures[j] = path->id > known ?
						     figures[j] :
						     pl_figure_add(merged->figures[j], figures[j]);
	}
	return 0;
}

struct walk {
	perfloom_region_fn *callback;
	void *data;
	pid_t tid;
	size_t nr_meters;
};

static int call_back(const struct pl_path *path, void *data)
{
	const struct walk *walk = data;
	const struct pl_merged_region *merged = path->data;
	const struct pl_figure *wholes = merged->figures, *selves = wholes + walk->nr_meters;
	struct perfloom_region_event events[PL_MAX_METERS];

	for (size_t i = PL_METER_CPU; i < walk->nr_meters; i++)
		events[i] = (struct perfloom_region_event){ pl_meter_name(i), wholes[i].value,
							    selves[i].value, wholes[i].quality };

	struct perfloom_region region = {
		.name = path->name,
		.tid = walk->tid,
		.depth = (uint32_t)path->depth,
		.calls = merged->calls,
		.open = merged->open,
		.wall_ns = wholes[PL_METER_WALL].value,
		.self_wall_ns = selves[PL_METER_WALL].value,
		.nr_events = walk->nr_meters - PL_METER_CPU,
		.events = events + PL_METER_CPU,
	};

	return walk->callback(&region, walk->data);
}

static int walk_track(const struct pl_track *track, struct pl_snapshot *snapshot, void *data)
{
	struct walk *walk = data;
	struct pl_paths paths = { 0 };
	int err = pl_merge_snapshot(&paths, snapshot);

	walk->tid = track->earlier_threads ? 0 : track->tid;
	walk->nr_meters = snapshot->nr_meters;
	if (!err)
		err = pl_paths_walk(&paths, call_back, walk);
	pl_paths_free(&paths);
	return err;
}

int perfloom_regions_walk(perfloom_region_fn *callback, void *data)
{
	PL_KEEP_ERRNO;

	return pl_each_own_track(walk_track, &(struct walk){ callback, data });
}

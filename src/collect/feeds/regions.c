/* From the region records in the channel to the profile. The program has ended, or is left running.
 */
#include <inttypes.h>
#include <string.h>

#include "base/error.h"
#include "base/file.h"
#include "base/paths.h"
#include "channel/snapshot.h"
#include "collect/run.h"
#include "profile/regions.h"

struct harvest {
	struct pl_run *run;
	struct pl_cursor cursor;
	struct pl_snapshot snapshot;

	struct pl_paths events; /* all at the top: a set of names */
	struct pl_paths troubles;
	uint64_t mishaps[PL_NR_MISHAPS];

	struct pl_image image; /* the one in hand */
	struct pl_image_clock clock;
	uint64_t event_ids[PL_MAX_METERS];
};

static uint64_t ticks_at(const struct pl_image_clock *clock, uint64_t ns)
{
	return clock->origin.ticks +
	       pl_mul_div(pl_minus(ns, clock->origin.ns), 1ULL << 32, clock->scale);
}

static uint64_t run_time_at(const struct harvest *h, uint64_t ticks)
{
	uint64_t ns = h->clock.origin.ns +
		      pl_mul_q32(pl_minus(ticks, h->clock.origin.ticks), h->clock.scale);

	return pl_minus(ns, h->run->start_ns);
}

/* Gives its id, or 0 past the limit. */
static uint64_t find_event(struct harvest *h, struct pl_event_record event)
{
	size_t known = h->events.nodes.count;
	const struct pl_path *path =
		pl_paths_add(&h->events, 0, event.name, strnlen(event.name, PL_IMAGE_NAME_SIZE));

	if (!path || path->id > PERFLOOM_MAX_EVENTS + 1)
		return 0;
	event.name = path->name;
	if (path->id > known)
		pl_profile_add_region_event(h->run->profile, path->id, &event);
	return path->id;
}

static void take_events(struct harvest *h, const struct pl_image_event *events)
{
	size_t known = h->troubles.nodes.count;

	h->event_ids[0] = find_event(h, (struct pl_event_record){ "task-clock", "ns" });
	for (size_t i = 0; i < h->image.nr_events; i++)
		h->event_ids[i + 1] = find_event(
			h, (struct pl_event_record){ events[i].name, events[i].is_time ? "ns" : "",
						     events[i].user_only });
	if (*h->image.trouble &&
	    pl_paths_add(&h->troubles, 0, h->image.trouble, strlen(h->image.trouble)) &&
	    h->troubles.nodes.count > known)
		pl_run_loss(h->run, "region-events", PERFLOOM_UNKNOWN, "Regions lack an event: %s",
			    h->image.trouble);
}

/* The collector's count of a thread's CPU time starts and ends a little apart from its own clock.
 */
static struct pl_figure last_cpu_time(const struct pl_run *run, const struct pl_task *task)
{
	for (size_t slot = 0; slot < run->plan.counters.count; slot++)
		if (run->fields[slot] == PL_USAGE_CPU_NS && !pl_env_flag("PERFLOOM_STRICT"))
			return (struct pl_figure){ task->figures[slot].value,
						   pl_worse(task->figures[slot].quality,
							    PERFLOOM_ESTIMATED) };
	return PL_NO_FIGURE;
}

static int store_uses(struct harvest *h, const struct pl_task *task)
{
	struct pl_snapshot *snapshot = &h->snapshot;

	for (size_t i = 0; i < snapshot->regions.count; i++) {
		struct pl_snapshot_region *region = &snapshot->regions.items[i];
		const struct pl_figure *wholes = pl_snapshot_figures(snapshot, i),
				       *selves = wholes + snapshot->nr_meters;
		size_t parent = region->parent ? snapshot->regions.items[region->parent - 1].id : 0;

		region->id = pl_run_region_id(h->run, parent, region->name, region->length);
		if (region->id == PERFLOOM_UNKNOWN)
			return -ENOMEM;

		struct pl_use_record use = {
			.region_id = region->id,
			.thread_id = task->id,
			.calls = region->calls,
			.open = region->open,
			.wall_ns = wholes[PL_METER_WALL].value,
			.self_wall_ns = selves[PL_METER_WALL].value,
			.wholes = wholes + PL_METER_CPU,
			.selves = selves + PL_METER_CPU,
		};

		pl_profile_add_use(h->run->profile, &use, h->event_ids,
				   snapshot->nr_meters - PL_METER_CPU);
	}
	return 0;
}

static void store_spans(struct harvest *h, const struct pl_task *task, uint64_t offset)
{
	const struct pl_span_block *block;

	for (; (block = pl_cursor_take(&h->cursor, offset, sizeof(*block)));
	     offset = PL_FOLLOW(block->next)) {
		uint64_t count = (uint32_t)PL_FOLLOW(block->count);
		const struct pl_span *spans =
			pl_cursor_take(&h->cursor, offset + sizeof(*block), count * sizeof(*spans));

		for (uint64_t i = 0; spans && i < count; i++) {
			struct pl_span span = spans[i];
			const struct pl_snapshot_region *region =
				pl_snapshot_find(&h->snapshot, span.node);

			if (region)
				pl_profile_add_span(
					h->run->profile,
					&(struct pl_span_record){
						.thread_id = task->id,
						.region_id = region->id,
						.start_ns = run_time_at(h, span.begin),
						.end_ns =
							span.end ?
								run_time_at(h, pl_max(span.end,
										      span.begin)) :
								PERFLOOM_UNKNOWN });
		}
	}
}

/* Forked children commonly end by _exit(), inside their parent's regions. That is no news,
 * unless the command has failed.
 */
static void store_last_stack(struct harvest *h, const struct pl_task *task,
			     const struct pl_track *track)
{
	const struct pl_snapshot_region *region =
		pl_snapshot_find(&h->snapshot, track->top & ~(uint64_t)PL_TOP_LEAVING);

	if (!region || (!region->calls && h->run->wait_status == 0))
		return;
	for (; region;
	     region = region->parent ? &h->snapshot.regions.items[region->parent - 1] : NULL)
		pl_profile_add_frame(
			h->run->profile,
			&(struct pl_frame_record){ .thread_id = task->id,
						   .region_id = region->id,
						   .open_ns = region->age_ns,
						   .leaving = track->top & PL_TOP_LEAVING,
						   .unrecorded = track->unrecorded });
}

static bool has_calls(const struct pl_snapshot *snapshot)
{
	pl_vec_for_each(region, &snapshot->regions)
		if (region->calls)
			return true;
	return false;
}

static int store_track(struct harvest *h, const struct pl_track *track)
{
	struct pl_run *run = h->run;
	struct pl_task *task = pl_tree_find_or_add(&run->tree, h->image.outer_pid, track->outer_tid,
						   track->began_ns);

	if (!task)
		return -ENOMEM;

	uint64_t exec_ns = pl_process_next_exec(task->process, h->image.origin.ns);
	bool replaced = exec_ns != UINT64_MAX;
	uint64_t end_ns = pl_min(task->end_ns ? task->end_ns : run->end_ns, exec_ns);
	struct pl_horizon horizon = { ticks_at(&h->clock, end_ns), h->clock.scale,
				      replaced ? PL_NO_FIGURE : last_cpu_time(run, task) };
	int err = pl_snapshot_take(&h->snapshot, &h->cursor, &h->image, track, horizon);

	for (int i = 0; i < PL_NR_MISHAPS; i++)
		h->mishaps[i] += track->mishaps[i];
	/* A child that was forked only to exec has taken no part in its parent's regions. */
	if (err || (replaced && !has_calls(&h->snapshot)))
		return err;
	err = store_uses(h, task);
	if (err)
		return err;
	store_spans(h, task, track->spans);
	if (!replaced && !h->image.exited && task->process->end_ns)
		store_last_stack(h, task, track);
	return 0;
}

static int store_images(struct harvest *h, uint64_t offset)
{
	const struct pl_image *image;
	struct pl_track track;
	int err = 0;

	for (; !err && (image = pl_cursor_image(&h->cursor, offset, &h->image));
	     offset = h->image.next) {
		h->clock = pl_image_clock(&h->image);
		take_events(h, image->events);
		for (uint64_t at = h->image.tracks; !err && pl_cursor_track(&h->cursor, at, &track);
		     at = track.next)
			err = store_track(h, &track);
	}
	return err;
}

static void store_losses(const struct harvest *h, const struct pl_channel *channel)
{
	for (int i = 0; i < PL_NR_MISHAPS; i++)
		if (h->mishaps[i])
			pl_run_loss(h->run, pl_mishap_texts[i].topic, h->mishaps[i],
				    "%" PRIu64 " %s", h->mishaps[i], pl_mishap_texts[i].text);
	if (READ_ONCE(channel->header.unshared))
		pl_run_loss(
			h->run, "channel", PERFLOOM_UNKNOWN,
			"A process could not map more shared memory, as at a limit ('ulimit -v', '-f'), so its later records are missing.");
	else if (h->cursor.damaged)
		pl_run_loss(
			h->run, "channel", PERFLOOM_UNKNOWN,
			"The program has overwritten some of its records, so regions are missing or wrong.");
}

int pl_run_store_regions(struct pl_run *run)
{
	struct pl_channel *channel = run->channel.channel;
	struct pl_extents extents;

	if (!channel || READ_ONCE(channel->header.used) == PL_ARENA_START)
		return 0;

	uint64_t newest = PL_FOLLOW(channel->header.images);

	if (pl_channel_view(run->channel.fd, &extents) != 0) {
		pl_run_loss(run, "channel", PERFLOOM_UNKNOWN, "The regions are missing: %s.",
			    perfloom_last_error());
		return 0;
	}

	struct harvest h = { run, pl_cursor_over(&extents) };
	int err = store_images(&h, newest);

	store_losses(&h, channel);
	pl_snapshot_free(&h.snapshot);

	pl_paths_free(&h.events);
	pl_paths_free(&h.troubles);
	pl_channel_unview(&extents);
	return err;
}

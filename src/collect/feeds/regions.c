/* The feed of regions: from each thread's records in the channel to the rows of the profile. */
#include <inttypes.h>

#include "base/error.h"
#include "base/file.h"
#include "channel/snapshot.h"
#include "collect/feeds/channel_search.h"
#include "collect/feeds/feed.h"
#include "inspect/process.h"

/* How far a track has been written. */
struct track_state {
	bool has_rows;
	bool is_final;	 /* Its thread had ended, with no open region. */
	uint64_t marked; /* the time of its last mark then; a later one has it read again */
	uint64_t span_block, nr_spans_taken; /* in that block */
	PL_VEC(struct open_span {
		const struct pl_span *span;
		uint64_t id;
	})
	open_spans;
	/* These two are for a process that we have attached to. */
	const struct pl_task *task;
	struct pl_snapshot baseline; /* what the track held then */
};

/* One channel. */
struct source {
	struct pl_region_index *index;
	const struct pl_process *process;  /* whose own channel it is; NULL for the collector's */
	uint64_t baseline_scale;	   /* 0 if its tracks have no baselines */
	PL_VEC(struct track_state) tracks; /* in the order of the index's */
};

struct regions_feed {
	struct pl_feed feed;
	size_t nr_regions_written;
	uint64_t nr_spans;
	struct pl_names events, troubles;
	PL_VEC(struct source) sources;
	struct pl_channel_search search;
	/* Each is a row of `region_use`, with its id. */
	PL_MAP(struct use {
		struct {
			uint64_t source, offset; /* of the node */
		} key;
		uint64_t calls; /* 1 more than was written; 0 if it was open, and so changes */
	})
	uses;
	/*
	 * The time of each checkpoint on both scales. Ticks are converted between these and never
	 * beyond, so that spans from different checkpoints still nest.
	 */
	PL_VEC(struct pl_instant) instants;
	struct pl_snapshot snapshot;
};

/* One track at one checkpoint. */
struct visit {
	struct regions_feed *self;
	struct pl_run *run;
	struct source *source;
	struct pl_cursor cursor;
	const struct pl_known_image *image;
	uint64_t event_ids[1 + PERFLOOM_MAX_EVENTS];
	struct pl_track track;
	struct track_state *state;
	const struct pl_task *task;
	uint64_t exec_ns; /* An exec has ended the image then, or it is UINT64_MAX. */
};

static struct regions_feed *self_of(struct pl_feed *feed)
{
	return container_of(feed, struct regions_feed, feed);
}

static int prepare(struct pl_feed *feed)
{
	struct pl_channel_header *header = feed->run->channel.header;

	feed->run->channel_search = &self_of(feed)->search;
	if (header) {
		header->timeline = header->spans_left = feed->run->options->timeline;
		PL_TRY(pl_vec_push(&self_of(feed)->sources,
				   (struct source){ &feed->run->regions }));
	}
	return pl_vec_push(&self_of(feed)->instants, pl_instant_now());
}

/* From ticks to nanoseconds, or with `to_ticks` the other way. */
static uint64_t convert(const struct visit *v, uint64_t time, bool to_ticks)
{
	const struct pl_instant *at = v->self->instants.items + v->self->instants.count - 1;

	if (!v->image->copy->ticks_from_cpu)
		return time;
	while (at - 1 > v->self->instants.items && time < (to_ticks ? at[-1].ns : at[-1].ticks))
		at--;

	uint64_t ticks = pl_max(at->ticks - at[-1].ticks, 1), ns = pl_max(at->ns - at[-1].ns, 1);

	return to_ticks ? at[-1].ticks + pl_mul_div(pl_minus(time, at[-1].ns), ticks, ns) :
			  at[-1].ns + pl_mul_div(pl_minus(time, at[-1].ticks), ns, ticks);
}

/* Gives its id, 0 past the limit, or an error. */
static int find_event(struct visit *v, struct pl_event_record event)
{
	struct pl_names *events = &v->self->events;
	size_t known = pl_names_count(events);

	event.id = pl_names_add(events, event.name, strnlen(event.name, PL_IMAGE_NAME_SIZE));
	if (!event.id || event.id > 1 + PERFLOOM_MAX_EVENTS)
		return event.id ? 0 : -ENOMEM;
	event.name = pl_names_text(events, (uint32_t)event.id);
	if (event.id > known)
		pl_writer_put(v->run->writer, PL_ROW(region_event, &event));
	return (int)event.id;
}

static int find_events(struct visit *v)
{
	for (size_t i = 0; i <= v->image->copy->nr_events; i++) {
		struct pl_image_event event = i ? v->image->live->events[i - 1] :
						  (struct pl_image_event){ "task-clock", true };
		int id = find_event(v,
				    (struct pl_event_record){ event.name, event.is_time ? "ns" : "",
							      event.user_only });

		PL_TRY(id);
		v->event_ids[i] = (uint64_t)id;
	}
	return 0;
}

static void write_use(struct visit *v, const struct pl_snapshot_region *region, uint64_t id,
		      bool goes_on)
{
	const struct pl_region_sum *sum = &region->sum;

	pl_writer_put(
		v->run->writer,
		PL_ROW(region_use, &(pl_region_use_row){ id, region->id, v->task->id, *sum }));
	for (size_t i = 0; i < v->self->snapshot.nr_events; i++) {
		pl_region_count_row count = { id, v->event_ids[i], sum->wholes[i],
					      sum->selves[i].value };

		if (goes_on)
			count.figure.quality = PERFLOOM_PARTIAL;
		if (count.event_id && count.figure.value <= INT64_MAX)
			pl_writer_put(v->run->writer, PL_ROW(region_count, &count));
	}
}

static int write_uses(struct visit *v)
{
	const struct pl_snapshot *snapshot = &v->self->snapshot;
	bool goes_on = !v->run->finished && !v->task->end_ns;

	pl_vec_for_each(region, &snapshot->regions) {
		uint64_t calls = region->sum.open ? 0 : region->sum.calls + 1;

		/* It has not run since we attached. */
		if (v->source->baseline_scale && calls == 1 && !region->sum.wall_ns)
			continue;

		struct use *use =
			pl_map_get(&v->self->uses, { (uint64_t)(v->source - v->self->sources.items),
						     region->offset });

		region->id = pl_region_of_node(v->source->index, region->offset);
		if (!use)
			return -ENOMEM;
		/* A thread's rows are written once more when it has ended, as no longer partial. */
		if (region->id && (!goes_on || !calls || use->calls != calls))
			write_use(v, region, pl_map_id(&v->self->uses, use), goes_on);
		use->calls = calls;
	}
	return 0;
}

/* Writes the span as it was at `now`, so that a later end counts as none. True if it had ended. */
static bool write_span(struct visit *v, struct open_span known, uint64_t now)
{
	struct pl_span span = { READ_ONCE(known.span->node), READ_ONCE(known.span->begin),
				READ_ONCE(known.span->end) };
	bool has_ended = span.end && span.end <= now;
	pl_span_row row = { known.id, v->task->id, pl_region_of_node(v->source->index, span.node),
			    pl_run_time(v->run, convert(v, span.begin, false)),
			    has_ended ? pl_run_time(v->run, convert(v, pl_max(span.end, span.begin),
								    false)) :
					PERFLOOM_UNKNOWN };

	/* Its thread lives on, so readers would take it to last as long as the next program. */
	if (!has_ended && v->exec_ns < (v->task->end_ns ?: UINT64_MAX))
		row.end_ns = pl_max(row.start_ns, pl_run_time(v->run, v->exec_ns));
	if (row.region_id)
		pl_writer_put(v->run->writer, PL_ROW(span, &row));
	return has_ended;
}

static int write_spans(struct visit *v)
{
	const struct pl_instant *latest = &v->self->instants.items[v->self->instants.count - 1];
	uint64_t now = v->image->copy->ticks_from_cpu ? latest->ticks : latest->ns;
	struct track_state *state = v->state;
	const struct pl_span_block *block;

	for (size_t i = state->open_spans.count; i--;)
		if (write_span(v, state->open_spans.items[i], now))
			pl_vec_drop(&state->open_spans, i);
	state->span_block = state->span_block ?: v->track.spans;
	while ((block = pl_cursor_take(&v->cursor, state->span_block, sizeof(*block)))) {
		uint64_t next = PL_FOLLOW(block->next), count = (uint32_t)PL_FOLLOW(block->count);
		const struct pl_span *spans = pl_cursor_take(
			&v->cursor, state->span_block + sizeof(*block), count * sizeof(*spans));

		for (; spans && state->nr_spans_taken < count; state->nr_spans_taken++) {
			struct open_span span = { &spans[state->nr_spans_taken],
						  v->self->nr_spans + 1 };

			if (READ_ONCE(span.span->begin) > now)
				return 0;
			v->self->nr_spans++;
			if (!write_span(v, span, now))
				PL_TRY(pl_vec_push(&state->open_spans, span));
		}
		if (next <= state->span_block)
			break;
		state->span_block = next;
		state->nr_spans_taken = 0;
	}
	return 0;
}

/*
 * A forked child commonly ends by _exit(), inside its parent's regions. That is no news, unless the
 * command has failed.
 */
static void write_last_regions(struct visit *v)
{
	const struct pl_snapshot *snapshot = &v->self->snapshot;
	const struct pl_snapshot_region *region =
		pl_snapshot_find(snapshot, pl_top_node(v->track.top));

	if (!region || (!region->sum.calls && v->task->end_ns && v->run->wait_status == 0))
		return;
	for (; region && region->id;
	     region = region->parent ? &snapshot->regions.items[region->parent - 1] : NULL)
		pl_writer_put(v->run->writer,
			      PL_ROW(last_region,
				     &(pl_last_region_row){ v->task->id, region->id, region->age_ns,
							    v->track.top & PL_TOP_LEAVING,
							    v->track.unrecorded }));
}

static bool has_calls(const struct pl_snapshot *snapshot)
{
	pl_vec_for_each(region, &snapshot->regions)
		if (region->sum.calls)
			return true;
	return false;
}

/* The follower's count of a thread's CPU time starts and ends a little apart from its own clock. */
static struct pl_figure last_cpu_time(const struct pl_run *run, const struct pl_task *task)
{
	struct pl_figure figure = task->figures[run->clock_slot];

	if (pl_env_flag("PERFLOOM_STRICT"))
		return PL_NO_FIGURE;
	if (pl_known(figure))
		figure.value += task->baseline.values[PL_USAGE_CPU_NS];
	return (struct pl_figure){ figure.value, pl_worse(figure.quality, PERFLOOM_ESTIMATED) };
}

static int write_track(struct visit *v)
{
	const struct pl_image *image = v->image->copy;
	const struct pl_task *task = v->task;
	uint64_t exec_ns = pl_process_next_exec(task->process, image->origin.ns);
	bool replaced = exec_ns != UINT64_MAX;
	struct pl_horizon horizon = {
		convert(v, pl_min(task->end_ns ?: v->run->end_ns, exec_ns), true),
		v->source->baseline_scale ?: pl_image_clock(image).scale,
		replaced ? PL_NO_FIGURE : last_cpu_time(v->run, task),
	};

	PL_TRY(pl_snapshot_take(&v->self->snapshot, &v->cursor, image, &v->track, horizon));
	pl_snapshot_subtract(&v->self->snapshot, &v->state->baseline);
	/* A child that was forked only to exec has taken no part in its parent's regions. */
	if (replaced && !has_calls(&v->self->snapshot) && !v->state->has_rows)
		return 0;
	v->state->has_rows = true;
	v->exec_ns = exec_ns;
	PL_TRY(find_events(v));
	PL_TRY(write_uses(v));
	if (!v->source->process)
		PL_TRY(write_spans(v));
	if (!replaced && !READ_ONCE(v->image->live->exited) &&
	    (task->process->end_ns || !v->run->finished))
		write_last_regions(v);
	v->state->is_final = task->end_ns && pl_top_node(v->track.top) == v->track.root;
	v->state->marked = v->track.marked;
	return 0;
}

/*
 * A process that knew of no collector has only its own ids, and gives a track to several threads.
 */
static const struct pl_task *find_attached_task(const struct visit *v)
{
	const struct pl_process *process = v->source->process;
	pid_t tid = v->image->copy->pid == process->pid ?
			    v->track.tid :
			    pl_find_outer_tid(process->pid, v->track.tid);
	const struct pl_task *task = pl_tree_task(&v->run->tree, tid);

	if (task && task->process == process)
		return task;
	if (v->state->task)
		return v->state->task;
	for (task = process->threads; task->next;)
		task = task->next;
	return task;
}

/* Moves on to a track. Gives 1, or 0 if that cannot be read now, or an error. */
static int enter_track(struct visit *v, size_t i)
{
	struct pl_region_index *index = v->source->index;
	const struct pl_known_track *known = &index->tracks.items[i];

	if (i == v->source->tracks.count)
		PL_TRY(pl_vec_push(&v->source->tracks, (struct track_state){ 0 }));
	v->state = &v->source->tracks.items[i];
	v->image = &index->images.items[known->image];
	if (!pl_cursor_track(&v->cursor, known->offset, &v->track))
		return 0;
	if (v->source->process)
		v->task = v->state->task = find_attached_task(v);
	return 1;
}

/* A forked child enters its parent's regions before the agent gets to report its birth. */
static const struct pl_task *find_task(const struct visit *v, const struct pl_known_track *known)
{
	struct pl_task *task = pl_tree_find_or_add(&v->run->tree, v->image->copy->outer_pid,
						   known->tid, known->began_ns);

	if (task && known->began_ns > v->run->start_ns && known->began_ns < task->start_ns) {
		task->start_ns = known->began_ns;
		task->process->start_ns = pl_min(task->process->start_ns, task->start_ns);
	}
	return task;
}

static int write_tracks(struct regions_feed *self, struct source *source,
			uint64_t mishaps[PL_NR_MISHAPS])
{
	struct pl_run *run = self->feed.run;
	struct visit v = { self, run, source, pl_channel_cursor(source->index->channel) };

	pl_region_index_refresh(source->index);
	for (size_t i = 0; i < source->index->tracks.count; i++) {
		const struct pl_known_track *known = &source->index->tracks.items[i];
		int is_there = enter_track(&v, i);

		PL_TRY(is_there);
		if (!is_there || pl_run_is_too_recent(run, known->began_ns))
			continue;
		for (int mishap = 0; mishap < PL_NR_MISHAPS; mishap++)
			mishaps[mishap] += v.track.mishaps[mishap];
		if (v.state->is_final && v.state->marked == v.track.marked)
			continue;
		if (!source->process)
			v.task = find_task(&v, known);
		PL_TRY(v.task ? write_track(&v) : -ENOMEM);
	}
	return source->index->out_of_memory ? pl_fail_memory() : 0;
}

static int take_baselines(struct regions_feed *self, struct source *source)
{
	struct visit v = { self, self->feed.run, source,
			   pl_channel_cursor(source->index->channel) };

	pl_region_index_refresh(source->index);
	for (size_t i = 0; i < source->index->tracks.count; i++) {
		int is_there = enter_track(&v, i);

		PL_TRY(is_there);
		if (!is_there)
			continue;

		struct pl_image_clock clock = pl_image_clock(v.image->copy);
		uint64_t cpu_ns = pl_proc_cpu_ns(source->process->pid, v.task->tid);

		source->baseline_scale = source->baseline_scale ?: clock.scale;
		PL_TRY(pl_snapshot_take(
			&v.state->baseline, &v.cursor, v.image->copy, &v.track,
			(struct pl_horizon){ clock.now,
					     source->baseline_scale,
					     { cpu_ns ?: PERFLOOM_UNKNOWN, PERFLOOM_ESTIMATED } }));
	}
	return 0;
}

static int drain(struct pl_feed *feed, uint64_t until_ns)
{
	struct regions_feed *self = self_of(feed);

	if (feed->run->attached)
		PL_TRY(pl_search_channels(&self->search, feed->run));
	while (self->sources.count < self->search.found.count) {
		struct pl_found_channel *found = self->search.found.items[self->sources.count];

		PL_TRY(pl_vec_push(&self->sources,
				   (struct source){ &found->index, found->process }));
		if (found->is_older)
			PL_TRY(take_baselines(self, &self->sources.items[self->sources.count - 1]));
	}
	return 0;
}

static int gather_troubles(struct regions_feed *self, const struct pl_region_index *index)
{
	pl_vec_for_each(image, &index->images) {
		char text[sizeof(image->live->trouble)];

		memcpy(text, image->live->trouble, sizeof(text));
		if (*text && !pl_names_add(&self->troubles, text, strnlen(text, sizeof(text))))
			return -ENOMEM;
	}
	return 0;
}

static void note_losses(const struct regions_feed *self, const uint64_t mishaps[PL_NR_MISHAPS])
{
	struct pl_run *run = self->feed.run;
	bool lacks_room = false, is_damaged = false;

	pl_vec_for_each(source, &self->sources) {
		const struct pl_channel_reader *channel = source->index->channel;

		lacks_room |= READ_ONCE(channel->header->unshared) || channel->out_of_reach;
		is_damaged |= channel->damaged;
	}
	for (uint32_t id = 1; id <= pl_names_count(&self->troubles); id++)
		pl_run_loss(run, "region-events", PERFLOOM_UNKNOWN, "Regions lack an event: %s",
			    pl_names_text(&self->troubles, id));
	for (int i = 0; i < PL_NR_MISHAPS; i++)
		if (mishaps[i])
			pl_run_loss(run, pl_mishap_texts[i].topic, mishaps[i], "%" PRIu64 " %s",
				    mishaps[i], pl_mishap_texts[i].text);
	pl_note_unsearched(&self->search, run);
	if (lacks_room)
		pl_run_loss(
			run, "channel", PERFLOOM_UNKNOWN,
			"A process could not map more shared memory, as at a limit ('ulimit -v', '-f'), so its later records are missing.");
	else if (is_damaged)
		pl_run_loss(
			run, "channel", PERFLOOM_UNKNOWN,
			"The program has overwritten some of its records, so regions or kernel launches are missing or wrong.");
}

/* Samples and launches find regions too, so this feed has to come after theirs. */
static int checkpoint(struct pl_feed *feed)
{
	struct regions_feed *self = self_of(feed);
	struct pl_run *run = feed->run;
	const struct pl_paths *paths = &run->region_paths;
	uint64_t mishaps[PL_NR_MISHAPS] = { 0 };

	PL_TRY(pl_vec_push(&self->instants, pl_instant_now()));
	pl_writer_clear(run->writer, PL_TABLE_last_region);
	pl_vec_for_each(source, &self->sources) {
		PL_TRY(write_tracks(self, source, mishaps));
		PL_TRY(gather_troubles(self, source->index));
	}
	for (; self->nr_regions_written < paths->nodes.count; self->nr_regions_written++) {
		const struct pl_path *path = paths->nodes.items[self->nr_regions_written];

		pl_writer_put(run->writer, PL_ROW(region, &(pl_region_row){ path->id, path->parent,
									    path->name }));
	}
	note_losses(self, mishaps);
	return 0;
}

static void destroy(struct pl_feed *feed)
{
	struct regions_feed *self = self_of(feed);

	pl_vec_for_each(source, &self->sources) {
		pl_vec_for_each(track, &source->tracks) {
			pl_vec_free(&track->open_spans);
			pl_snapshot_free(&track->baseline);
		}
		pl_vec_free(&source->tracks);
	}
	pl_vec_free(&self->sources);
	pl_channel_search_free(&self->search);
	pl_vec_free(&self->instants);
	pl_map_free(&self->uses);
	pl_names_free(&self->events);
	pl_names_free(&self->troubles);
	pl_snapshot_free(&self->snapshot);
}

const struct pl_feed_kind pl_regions_feed = { sizeof(struct regions_feed), prepare, drain,
					      checkpoint, .destroy = destroy };

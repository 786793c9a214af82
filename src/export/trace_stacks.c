/*
 * The profile knows in which slice of time a sample fell, and no more. So a track goes by steps, of
 * a slice or more. In each step a function gets the time that it had there, in the order of the
 * tree.
 *
 * Bars begin and end on whole microseconds. Viewers add up fractions with a rounding error, and
 * drop a bar that seems to outlast the one above it.
 */
#include "export/trace_stacks.h"

#include <math.h>

#include "export/trace_batches.h"
#include "export/trace_frames.h"
#include "profile/slices.h"
#include "views/human.h"

/* Steps get wider until there are at most so many bars more than with one step for the run. */
#define MOST_BARS 1000000
#define WHOLE_RUN UINT64_MAX

/* One stack's part of a batch. */
struct piece {
	uint32_t place, frame_id;
	uint64_t amount; /* in microseconds, or of the event if that is no time */
	uint64_t length_us;
};

struct bar {
	uint32_t frame_id;
	uint64_t start_us, end_us;
	uint64_t amount; /* Until the bar ends, this is the track's amount before it. */
};

struct drawing {
	const struct pl_trace_threads *threads;
	struct pl_trace_file *file;
	struct pl_weight weight;
	struct pl_trace_frames frames;
	pl_sample_slices timed, untimed;

	/* The rest is of the current track. */
	PL_VEC(struct piece) pieces;
	pl_batches batches;
	PL_VEC(struct bar) bars; /* Callers come first, which is how viewers order equal bars. */
	PL_VEC(size_t) open;	 /* The indices of the bars that go on, outermost first. */
	uint64_t now_us, amount;
};

static void free_drawing(struct drawing *d)
{
	pl_trace_frames_free(&d->frames);
	pl_vec_free(&d->timed);
	pl_vec_free(&d->untimed);
	pl_vec_free(&d->pieces);
	pl_vec_free(&d->batches);
	pl_vec_free(&d->bars);
	pl_vec_free(&d->open);
}

static int compare_threads(const void *left, const void *right)
{
	const struct pl_sample_slice *a = left, *b = right;

	return pl_compare(a->thread_id, b->thread_id) ?: pl_compare(a->sample, b->sample);
}

/* A long run keeps no times for some of its rare stacks. Those get all of their thread's life. */
static int load_slices(struct pl_profile *profile, struct drawing *d)
{
	const struct pl_samples *samples = &d->frames.samples;
	pl_autofree bool *is_left = malloc(samples->samples.count + 1);

	if (!is_left)
		return pl_fail_memory();
	memset(is_left, true, samples->samples.count);
	PL_TRY(pl_profile_load_slices(profile, samples, is_left, &d->timed));
	pl_vec_for_each(slice, &d->timed)
		is_left[slice->sample] = false;
	for (uint32_t i = 0; i < samples->samples.count; i++) {
		const struct pl_sample_record *sample = &samples->samples.items[i];
		struct pl_window life = d->threads->life_of(sample->thread_id, d->threads->data);

		if (is_left[i])
			PL_TRY(pl_vec_push(&d->untimed,
					   (struct pl_sample_slice){ life.from_ns, life.to_ns,
								     (double)sample->weight,
								     sample->thread_id, i }));
	}
	pl_vec_sort(&d->untimed, compare_threads);
	return 0;
}

/* Makes each weight a whole amount. What is rounded off goes to the same stack's next slice. */
static int round_weights(const struct drawing *d, pl_sample_slices *slices)
{
	pl_autofree struct {
		uint32_t thread_id;
		double amount;
	} *rests = calloc(d->frames.tree.count + 1, sizeof(*rests));

	if (!rests)
		return pl_fail_memory();
	pl_vec_for_each(slice, slices) {
		__auto_type rest = &rests[d->frames.leaves[slice->sample]];
		double amount = slice->weight / (d->weight.is_time ? 1000 : 1) +
				(rest->thread_id == slice->thread_id ? rest->amount : 0);

		slice->weight = fmax(round(amount), 0);
		rest->thread_id = slice->thread_id;
		rest->amount = amount - slice->weight;
	}
	return 0;
}

static uint64_t middle_of(const struct pl_sample_slice *slice)
{
	return slice->start_ns / 2 + slice->end_ns / 2;
}

/* Only a long wait outlasts a slice of time. */
static bool is_measured(const struct pl_sample_slice *slice, uint64_t step_ns)
{
	return pl_minus(slice->end_ns, slice->start_ns) > step_ns;
}

static int compare_places(const void *left, const void *right)
{
	return pl_compare(((const struct piece *)left)->place,
			  ((const struct piece *)right)->place);
}

static int add_batch(struct drawing *d, const struct pl_sample_slice *slices, size_t count,
		     uint64_t step_ns)
{
	struct pl_window life = d->threads->life_of(slices->thread_id, d->threads->data);
	uint64_t from_ns = pl_max(slices->start_ns, life.from_ns);
	uint64_t to_ns = pl_min(slices[count - 1].end_ns, life.to_ns);
	struct pl_batch batch = { .is_measured = is_measured(slices, step_ns) };
	double total = 0, given = 0;

	for (size_t i = 0; i < count; i++)
		total += slices[i].weight;
	if (!total)
		return 0;

	/* An event that is no time has no length, so its stacks share the step by their amounts. */
	double us_per_amount =
		d->weight.is_time ? 1 : (double)pl_minus(to_ns, from_ns) / 1000 / total;

	for (const struct pl_sample_slice *slice = slices; slice < slices + count; slice++) {
		uint32_t id = d->frames.leaves[slice->sample];

		if (!slice->weight)
			continue;
		given += slice->weight;

		uint64_t length_us = pl_max(
			pl_minus((uint64_t)fmin(given * us_per_amount, 0x1p62), batch.length_us),
			1);

		PL_TRY(pl_vec_push(&d->pieces,
				   (struct piece){ pl_trace_frame_at(&d->frames, id)->place, id,
						   (uint64_t)slice->weight, length_us }));
		batch.length_us += length_us;
		batch.middle_us += (double)middle_of(slice) / 1000 * slice->weight / total;
	}
	if (!d->weight.is_time)
		batch.middle_us = ((double)from_ns + (double)to_ns) / 2000;
	batch.end = d->pieces.count;
	return pl_vec_push(&d->batches, batch);
}

static int find_batches(struct drawing *d, pl_sample_slices slices, uint64_t step_ns)
{
	struct pl_window life = d->threads->life_of(slices.items->thread_id, d->threads->data);

	d->pieces.count = d->batches.count = 0;
	for (size_t first = 0, end; first < slices.count; first = end) {
		const struct pl_sample_slice *head = &slices.items[first];

		for (end = first + 1; end < slices.count && !is_measured(head, step_ns); end++)
			if (is_measured(&slices.items[end], step_ns) ||
			    middle_of(&slices.items[end]) / step_ns != middle_of(head) / step_ns)
				break;
		PL_TRY(add_batch(d, head, end - first, step_ns));
	}
	return pl_batches_place(&d->batches, life.from_ns / 1000, life.to_ns / 1000);
}

static void end_bars(struct drawing *d, size_t depth)
{
	while (d->open.count > depth) {
		struct bar *bar = &d->bars.items[d->open.items[--d->open.count]];

		bar->end_us = d->now_us;
		bar->amount = d->amount - bar->amount;
	}
}

/* The bars that the piece shares with the one before it go on. */
static int draw_piece(struct drawing *d, const struct piece *piece)
{
	size_t depth = pl_trace_frame_at(&d->frames, piece->frame_id)->depth, shared = depth;
	uint32_t id = piece->frame_id;

	for (; shared > d->open.count ||
	       (shared && d->bars.items[d->open.items[shared - 1]].frame_id != id);
	     shared--)
		id = pl_trace_frame_at(&d->frames, id)->key.parent_id;
	end_bars(d, shared);
	while (d->open.count < depth) {
		PL_TRY(pl_vec_push(&d->open, d->bars.count));
		PL_TRY(pl_vec_push(&d->bars, (struct bar){ 0, d->now_us, 0, d->amount }));
	}
	for (id = piece->frame_id; depth > shared; depth--) {
		d->bars.items[d->open.items[depth - 1]].frame_id = id;
		id = pl_trace_frame_at(&d->frames, id)->key.parent_id;
	}
	d->now_us += piece->length_us;
	d->amount += piece->amount;
	return 0;
}

/* Fills `bars` from the slices of one thread. It gives up once there are more than `most`. */
static int draw_track(struct drawing *d, pl_sample_slices slices, uint64_t step_ns, size_t most)
{
	size_t at = 0;

	d->bars.count = 0;
	if (!slices.count)
		return 0;
	PL_TRY(find_batches(d, slices, step_ns));
	pl_vec_for_each(batch, &d->batches) {
		if (d->bars.count > most)
			break;
		qsort(d->pieces.items + at, batch->end - at, sizeof(struct piece), compare_places);
		if (batch->start_us != d->now_us)
			end_bars(d, 0);
		d->now_us = batch->start_us;
		for (; at < batch->end; at++)
			PL_TRY(draw_piece(d, &d->pieces.items[at]));
	}
	end_bars(d, 0);
	return 0;
}

static int count_bars(struct drawing *d, uint64_t step_ns, size_t most, size_t *count)
{
	*count = 0;
	for (uint32_t id = 1; id <= d->frames.samples.threads.count && *count <= most; id++) {
		PL_TRY(draw_track(d, pl_slices_of_thread(&d->timed, id), step_ns, most - *count));
		*count += d->bars.count;
	}
	return 0;
}

static int widen_step(struct drawing *d, uint64_t *step_ns)
{
	size_t fewest, count;

	PL_TRY(count_bars(d, *step_ns, MOST_BARS, &count));
	if (count <= MOST_BARS)
		return 0;
	PL_TRY(count_bars(d, WHOLE_RUN, SIZE_MAX, &fewest));
	for (; *step_ns <= WHOLE_RUN / 2; *step_ns *= 2) {
		PL_TRY(count_bars(d, *step_ns, fewest + MOST_BARS, &count));
		if (count <= fewest + MOST_BARS)
			break;
	}
	return 0;
}

static int write_wait(struct drawing *d, struct pl_trace_track track, const struct bar *bar)
{
	const struct pl_trace_frame *frame = pl_trace_frame_at(&d->frames, bar->frame_id);
	const char *reason = frame->key.reason;

	return pl_trace_slice(d->file, track, "wait", pl_name_wait(reason).text,
			      bar->start_us * 1000, bar->end_us * 1000,
			      json_pack("{ss* ss}", "reason", *reason ? reason : NULL, "activity",
					pl_activity_name(frame->key.activity)));
}

static int write_bar(struct drawing *d, struct pl_trace_track track, const struct bar *bar)
{
	uint32_t function_id = pl_trace_frame_at(&d->frames, bar->frame_id)->key.function_id;

	if (!function_id)
		return write_wait(d, track, bar);
	return pl_trace_slice(d->file, track, "stack",
			      d->frames.samples.functions.items[function_id - 1].name,
			      bar->start_us * 1000, bar->end_us * 1000,
			      d->weight.is_time ? NULL :
						  json_pack("{ss so}", "event", d->weight.name,
							    "amount", pl_json_number(bar->amount)));
}

static int write_track(struct drawing *d, uint32_t thread_id, const pl_sample_slices *slices,
		       uint64_t step_ns)
{
	struct pl_trace_track track;
	char what[96];

	PL_TRY(draw_track(d, pl_slices_of_thread(slices, thread_id), step_ns, SIZE_MAX));
	if (!d->bars.count)
		return 0;
	snprintf(what, sizeof(what), "%s %s%s", d->weight.is_time ? "stacks" : "shares of events",
		 slices == &d->timed ? "per " : "at unknown times",
		 slices == &d->timed ? pl_human_time(step_ns).text : "");
	PL_TRY(d->threads->add_track(thread_id, what, &track, d->threads->data));
	pl_vec_for_each(bar, &d->bars)
		PL_TRY(write_bar(d, track, bar));
	return 0;
}

static int draw_time(struct pl_profile *profile, struct pl_filter filter, enum pl_time time,
		     const struct pl_trace_threads *threads, struct pl_trace_file *file)
{
	const struct pl_overview *overview = pl_profile_overview(profile);
	pl_cleanup(free_drawing) struct drawing d = { threads, file, pl_weight_of(overview, time) };
	uint64_t step_ns = overview->sampling.slice_ns;
	bool was_asked_for = filter.time != PL_DEFAULT_TIME;

	filter.time = time;

	int err = pl_trace_frames_load(profile, &filter, &d.frames);

	/* A filter that leaves no samples may still leave spans or kernels. */
	if (err)
		return err == -ENOENT && !was_asked_for ? 0 : err;
	PL_TRY(load_slices(profile, &d));
	PL_TRY(round_weights(&d, &d.timed));
	PL_TRY(round_weights(&d, &d.untimed));
	PL_TRY(widen_step(&d, &step_ns));
	for (uint32_t id = 1; id <= d.frames.samples.threads.count; id++) {
		PL_TRY(write_track(&d, id, &d.timed, step_ns));
		PL_TRY(write_track(&d, id, &d.untimed, WHOLE_RUN));
	}
	return 0;
}

int pl_trace_stacks(struct pl_profile *profile, const struct pl_filter *filter,
		    const struct pl_trace_threads *threads, struct pl_trace_file *file)
{
	const struct pl_overview *overview = pl_profile_overview(profile);
	const struct pl_sampling_record *sampling = &overview->sampling;
	bool can_filter_samples = !filter->region || sampling->has_regions;

	if (!sampling->slice_ns && filter->time == PL_DEFAULT_TIME)
		return 0;
	if (!sampling->slice_ns)
		return pl_fail(ENOENT,
			       "this profile has no samples with times for --time to choose "
			       "from; 'perfloom record' takes them, but not with --exact");
	if (filter->time != PL_DEFAULT_TIME)
		return draw_time(profile, *filter, filter->time, threads, file);
	if (can_filter_samples && pl_has_wall_time(overview))
		return draw_time(profile, *filter, PL_WALL_TIME, threads, file);
	if (can_filter_samples)
		PL_TRY(draw_time(profile, *filter, PL_CPU_TIME, threads, file));
	return sampling->has_waits ? draw_time(profile, *filter, PL_WAIT_TIME, threads, file) : 0;
}

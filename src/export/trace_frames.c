#include "export/trace_frames.h"

#include "base/error.h"
#include "views/gpu/waits.h"

/* The waits once more, less what the timed calls of a GPU's runtime have claimed of each. */
struct unclaimed_waits {
	struct pl_samples samples;
	struct pl_setting *settings;
	PL_MAP(struct unclaimed_wait {
		uint32_t key; /* the id of the wait */
		const struct pl_sample_record *record;
	})
	by_id;
};

static void free_unclaimed(struct unclaimed_waits *waits)
{
	pl_samples_free(&waits->samples);
	free(waits->settings);
	pl_map_free(&waits->by_id);
}

static int load_unclaimed(struct pl_profile *profile, struct pl_filter filter,
			  struct unclaimed_waits *waits)
{
	filter.time = PL_WAIT_TIME;
	PL_TRY(pl_load_activities(profile, &filter, &waits->samples, &waits->settings));
	pl_vec_for_each(sample, &waits->samples.samples) {
		struct unclaimed_wait *wait = pl_map_get(&waits->by_id, sample->id);

		if (!wait)
			return -ENOMEM;
		wait->record = sample;
	}
	return 0;
}

/* A claimed part has no times of its own, so the whole wait gets the activity of its larger part.
 */
static enum pl_activity activity_of(const struct unclaimed_waits *waits,
				    const struct pl_sample_record *whole)
{
	const struct unclaimed_wait *rest = pl_map_find(&waits->by_id, whole->id);

	if (!rest || rest->record->weight < whole->weight / 2)
		return PL_GPU_WAIT;
	return pl_doing_in(waits->settings[rest->record->stack_id], whole->reason).activity;
}

/* Sets `*id` to the frame, which is added if it is new. */
static int find_frame(struct pl_trace_frames *frames, struct pl_trace_frame wanted, uint32_t *id)
{
	struct pl_trace_frame *frame = pl_map_get(&frames->tree, wanted.key);
	uint32_t parent_id = wanted.key.parent_id;

	if (!frame)
		return -ENOMEM;
	frame->depth = parent_id ? pl_trace_frame_at(frames, parent_id)->depth + 1 : 1;
	*id = pl_map_id(&frames->tree, frame);
	return 0;
}

/* Stacks that differ only in their source lines share a frame. */
static int add_functions(struct pl_trace_frames *frames)
{
	const struct pl_samples *s = &frames->samples;
	pl_autofree uint32_t *ids = calloc(s->stacks.count + 1, sizeof(*ids));

	if (!ids)
		return pl_fail_memory();
	for (uint32_t id = 1; id <= s->stacks.count; id++)
		PL_TRY(find_frame(frames,
				  (struct pl_trace_frame){ { ids[s->stacks.items[id - 1].parent_id],
							     pl_stack_function(s, id) } },
				  &ids[id]));
	for (size_t i = 0; i < s->samples.count; i++)
		frames->leaves[i] = ids[s->samples.items[i].stack_id];
	return 0;
}

static int add_waits(struct pl_profile *profile, const struct pl_filter *filter,
		     struct pl_trace_frames *frames)
{
	pl_cleanup(free_unclaimed) struct unclaimed_waits waits = { 0 };

	for (size_t i = 0; i < frames->samples.samples.count; i++) {
		const struct pl_sample_record *sample = &frames->samples.samples.items[i];

		if (!sample->reason)
			continue;
		if (!waits.settings)
			PL_TRY(load_unclaimed(profile, *filter, &waits));
		PL_TRY(find_frame(frames,
				  (struct pl_trace_frame){ { frames->leaves[i], 0, sample->reason,
							     activity_of(&waits, sample) } },
				  &frames->leaves[i]));
	}
	return 0;
}

/* A parent's id is lower than its children's, so one pass each way is enough. */
static int find_places(struct pl_trace_frames *frames)
{
	size_t count = frames->tree.count;
	pl_autofree struct {
		uint32_t nr_below, next_place;
	} *subtrees = calloc(count + 1, sizeof(*subtrees));

	if (!subtrees)
		return pl_fail_memory();
	for (size_t id = count; id; id--)
		subtrees[frames->tree.items[id - 1].key.parent_id].nr_below +=
			subtrees[id].nr_below + 1;
	for (size_t id = 1; id <= count; id++) {
		struct pl_trace_frame *frame = &frames->tree.items[id - 1];

		frame->place = subtrees[frame->key.parent_id].next_place;
		subtrees[frame->key.parent_id].next_place += subtrees[id].nr_below + 1;
		subtrees[id].next_place = frame->place + 1;
	}
	return 0;
}

int pl_trace_frames_load(struct pl_profile *profile, const struct pl_filter *filter,
			 struct pl_trace_frames *frames)
{
	PL_TRY(pl_filter_samples(profile, filter, &frames->samples));
	frames->leaves = calloc(frames->samples.samples.count + 1, sizeof(*frames->leaves));
	if (!frames->leaves)
		return pl_fail_memory();
	PL_TRY(add_functions(frames));
	PL_TRY(add_waits(profile, filter, frames));
	return find_places(frames);
}

void pl_trace_frames_free(struct pl_trace_frames *frames)
{
	pl_samples_free(&frames->samples);
	pl_map_free(&frames->tree);
	free(frames->leaves);
}

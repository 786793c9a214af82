#include "profile/samples.h"

#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/file.h"
#include "base/map.h"
#include "profile/database.h"
#include "profile/gpu_samples.h"

struct loader {
	struct pl_samples *samples;
	pl_sample_test *keep;
	void *data;
	enum pl_table_id table; /* `sample` or `wait` */
	PL_MAP(struct part_in_window {
		uint32_t key; /* the id of a sample record */
		uint64_t count, weight;
	})
	parts;
	bool has_window;
};

static int add_slice(struct pl_profile *profile, void *record, void *data)
{
	const struct pl_slice_record *slice = record;
	struct part_in_window *part = pl_map_get(&((struct loader *)data)->parts, slice->owner_id);

	if (!part)
		return -ENOMEM;
	if (slice->count == PERFLOOM_UNKNOWN || slice->weight == PERFLOOM_UNKNOWN)
		return pl_profile_fail_damaged(profile, ((struct loader *)data)->table + 1);
	part->count += slice->count;
	part->weight += slice->weight;
	return 0;
}

static int add_long_wait(struct pl_profile *profile, void *record, void *data)
{
	const struct pl_long_wait_record *wait = record;
	struct pl_window window = profile->overview.window;

	if (wait->start_ns == PERFLOOM_UNKNOWN || wait->end_ns == PERFLOOM_UNKNOWN)
		return pl_profile_fail_damaged(profile, PL_TABLE_long_wait);

	uint64_t weight = pl_minus(pl_min(wait->end_ns, window.to_ns ?: UINT64_MAX),
				   pl_max(wait->start_ns, window.from_ns));

	return weight ? add_slice(profile, &(struct pl_slice_record){ 0, wait->wait_id, 0, weight },
				  data) :
			0;
}

/* Gives a copy that lasts as the samples do, or NULL if there is no memory. */
static const char *keep_text(struct pl_samples *samples, const char *text)
{
	uint32_t id = pl_names_add(&samples->texts, text, strlen(text));

	return id ? pl_names_text(&samples->texts, id) : NULL;
}

static int add_sample(struct pl_profile *profile, void *record, void *data)
{
	struct pl_sample_record *sample = record;
	struct loader *loader = data;
	struct pl_samples *samples = loader->samples;
	const struct part_in_window *part = pl_map_find(&loader->parts, sample->id);

	if (sample->count == PERFLOOM_UNKNOWN || sample->weight == PERFLOOM_UNKNOWN)
		return pl_profile_fail_damaged(profile, loader->table);
	if ((loader->has_window && !part) ||
	    !loader->keep(sample, &samples->threads.items[sample->thread_id - 1], loader->data))
		return 0;
	if (part) {
		sample->count = part->count;
		sample->weight = part->weight;
	}
	if (sample->reason) {
		sample->reason = keep_text(samples, sample->reason);
		if (!sample->reason)
			return -ENOMEM;
	}
	samples->count += sample->count;
	samples->weight += sample->weight;
	return pl_vec_push(&samples->samples, *sample);
}

static void free_loader(struct loader *loader)
{
	pl_map_free(&loader->parts);
}

_Static_assert(PL_TABLE_sample + 1 == PL_TABLE_sample_time &&
		       PL_TABLE_wait + 1 == PL_TABLE_wait_time,
	       "the slices of a table follow it");

static int load_table(struct pl_profile *profile, struct loader settings)
{
	pl_cleanup(free_loader) struct loader loader = settings;
	uint64_t margin = pl_window_margin(&profile->overview);

	loader.has_window = pl_window_is_set(profile->overview.window);
	if (!loader.has_window)
		return pl_profile_each_row(profile, loader.table, "ORDER BY x.rowid", 0, add_sample,
					   &loader);
	PL_TRY(pl_profile_each_row(profile, loader.table + 1, PL_SLICES_IN_WINDOW, margin,
				   add_slice, &loader));
	if (loader.table == PL_TABLE_wait)
		PL_TRY(pl_profile_each_row(profile, PL_TABLE_long_wait, "", 0, add_long_wait,
					   &loader));
	if (!loader.parts.count)
		return 0;
	return pl_profile_each_row(
		profile, loader.table,
		loader.table == PL_TABLE_wait ?
			"" :
			"WHERE rowid IN (SELECT sample_id FROM sample_time " PL_SLICES_IN_WINDOW
			")",
		margin, add_sample, &loader);
}

int pl_profile_load_samples(struct pl_profile *profile, enum pl_time time, pl_sample_test *keep,
			    void *data, struct pl_samples *samples)
{
	*samples = (struct pl_samples){ 0 };
	PL_TRY(pl_profile_load_labels(profile));
	PL_TRY(pl_profile_load(profile, module, &samples->modules));
	PL_TRY(pl_profile_load(profile, function, &samples->functions));
	PL_TRY(pl_profile_load(profile, location, &samples->locations));
	PL_TRY(pl_profile_load(profile, stack, &samples->stacks));
	pl_vec_for_each(thread, &profile->threads)
		PL_TRY(pl_vec_push(&samples->threads, pl_label_of_thread(profile, thread->id)));
	if (time == PL_GPU_TIME)
		return pl_load_gpu_samples(profile, keep, data, samples);
	if (time != PL_WAIT_TIME)
		PL_TRY(load_table(profile,
				  (struct loader){ samples, keep, data, PL_TABLE_sample }));
	if (pl_time_has_waits(time))
		PL_TRY(load_table(profile, (struct loader){ samples, keep, data, PL_TABLE_wait }));
	return 0;
}

int pl_profile_load_sources(struct pl_profile *profile, pl_source_records *sources)
{
	return pl_profile_load(profile, source, sources);
}

/* The frames that have been added for reasons. One on no stack holds the id of the location. */
typedef PL_MAP(struct reason_frame {
	struct {
		uint64_t stack_id;
		const char *reason;
	} key;
	uint32_t id;
}) reason_frames;

static void free_reason_frames(reason_frames *frames)
{
	pl_map_free(frames);
}

int pl_samples_add_location(struct pl_samples *s, uint32_t module_id, const char *name)
{
	struct pl_function_record function = { (uint32_t)s->functions.count + 1, module_id,
					       keep_text(s, name), "", "" };
	struct pl_location_record location = { (uint32_t)s->locations.count + 1, function.id,
					       .file = "" };

	PL_TRY(function.name ? pl_vec_push(&s->functions, function) : -ENOMEM);
	return pl_vec_push(&s->locations, location) ?: (int)location.id;
}

struct pl_wait_name pl_name_wait(const char *reason)
{
	struct pl_wait_name name;

	if (!*reason ||
	    snprintf(name.text, sizeof(name.text), "[wait: %s]", reason) >= (int)sizeof(name.text))
		return (struct pl_wait_name){ "[wait]" };
	return name;
}

/* Gives the id of the new stack, or with no stack that of the location; or an error. */
static int find_reason_frame(struct pl_samples *s, reason_frames *frames, uint32_t stack_id,
			     const char *reason)
{
	struct reason_frame *frame = pl_map_find(frames, { stack_id, reason });

	if (frame)
		return (int)frame->id;

	int location_id = stack_id ? find_reason_frame(s, frames, 0, reason) :
				     pl_samples_add_location(s, 0, pl_name_wait(reason).text);

	PL_TRY(location_id);
	if (stack_id)
		PL_TRY(pl_vec_push(&s->stacks,
				   (struct pl_stack_record){ (uint32_t)s->stacks.count + 1,
							     stack_id, (uint32_t)location_id }));
	frame = pl_map_get(frames, { stack_id, reason });
	if (!frame)
		return -ENOMEM;
	frame->id = stack_id ? (uint32_t)s->stacks.count : (uint32_t)location_id;
	return (int)frame->id;
}

int pl_add_reason_frames(struct pl_samples *samples)
{
	pl_cleanup(free_reason_frames) reason_frames frames = { 0 };

	pl_vec_for_each(sample, &samples->samples) {
		int id = sample->reason ? find_reason_frame(samples, &frames, sample->stack_id,
							    sample->reason) :
					  (int)sample->stack_id;

		PL_TRY(id);
		sample->stack_id = (uint32_t)id;
	}
	return 0;
}

void pl_samples_free(struct pl_samples *samples)
{
	pl_vec_free(&samples->modules);
	pl_vec_free(&samples->functions);
	pl_vec_free(&samples->locations);
	pl_vec_free(&samples->stacks);
	pl_vec_free(&samples->threads);
	pl_vec_free(&samples->samples);
	pl_names_free(&samples->texts);
	free(pl_steal(&samples->other_counts));
}

const char *pl_function_module(const struct pl_samples *samples, uint32_t function_id)
{
	uint32_t module_id = samples->functions.items[function_id - 1].module_id;

	return module_id ? pl_module_name(samples->modules.items[module_id - 1].path) : "";
}

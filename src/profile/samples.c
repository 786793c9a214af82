#include "profile/samples.h"

#include <string.h>

#include "base/error.h"
#include "base/map.h"
#include "profile/database.h"

struct loader {
	struct pl_samples *samples;
	pl_sample_test *keep;
	void *data;
	PL_MAP(struct part_in_window {
		uint32_t key; /* the id of a sample record */
		uint64_t count, weight;
	})
	parts;
};

static int add_slice(struct pl_profile *profile, void *record, void *data)
{
	const struct pl_slice_record *slice = record;
	struct part_in_window *part = pl_map_get(&((struct loader *)data)->parts, slice->owner_id);

	if (!part)
		return -ENOMEM;
	if (slice->count == PERFLOOM_UNKNOWN || slice->weight == PERFLOOM_UNKNOWN)
		return pl_profile_fail_damaged(profile, PL_TABLE_sample_time);
	part->count += slice->count;
	part->weight += slice->weight;
	return 0;
}

static int add_sample(struct pl_profile *profile, void *record, void *data)
{
	struct pl_sample_record *sample = record;
	struct loader *loader = data;
	struct pl_samples *samples = loader->samples;
	const struct part_in_window *part = pl_map_find(&loader->parts, sample->id);

	if (sample->count == PERFLOOM_UNKNOWN || sample->weight == PERFLOOM_UNKNOWN)
		return pl_profile_fail_damaged(profile, PL_TABLE_sample);
	if (!loader->keep(sample, &samples->threads.items[sample->thread_id - 1], loader->data))
		return 0;
	if (part) {
		sample->count = part->count;
		sample->weight = part->weight;
	}
	samples->count += sample->count;
	samples->weight += sample->weight;
	return pl_vec_push(&samples->samples, *sample);
}

static void free_loader(struct loader *loader)
{
	pl_map_free(&loader->parts);
}

int pl_profile_load_samples(struct pl_profile *profile, pl_sample_test *keep, void *data,
			    struct pl_samples *samples)
{
	pl_cleanup(free_loader) struct loader loader = { samples, keep, data };
	uint64_t margin = pl_window_margin(&profile->overview);

	*samples = (struct pl_samples){ 0 };
	PL_TRY(pl_profile_load_labels(profile));
	PL_TRY(pl_profile_load(profile, module, &samples->modules));
	PL_TRY(pl_profile_load(profile, function, &samples->functions));
	PL_TRY(pl_profile_load(profile, location, &samples->locations));
	PL_TRY(pl_profile_load(profile, stack, &samples->stacks));
	pl_vec_for_each(thread, &profile->threads)
		PL_TRY(pl_vec_push(&samples->threads, pl_label_of_thread(profile, thread->id)));
	if (!pl_window_is_set(profile->overview.window))
		return pl_profile_each_row(profile, PL_TABLE_sample, "", 0, add_sample, &loader);
	PL_TRY(pl_profile_each_row(profile, PL_TABLE_sample_time, PL_SLICES_IN_WINDOW, margin,
				   add_slice, &loader));
	if (!loader.parts.count)
		return 0;
	return pl_profile_each_row(
		profile, PL_TABLE_sample,
		"WHERE rowid IN (SELECT sample_id FROM sample_time " PL_SLICES_IN_WINDOW ")",
		margin, add_sample, &loader);
}

void pl_samples_free(struct pl_samples *samples)
{
	pl_vec_free(&samples->modules);
	pl_vec_free(&samples->functions);
	pl_vec_free(&samples->locations);
	pl_vec_free(&samples->stacks);
	pl_vec_free(&samples->threads);
	pl_vec_free(&samples->samples);
}

const char *pl_function_module(const struct pl_samples *samples, uint32_t function_id)
{
	uint32_t module_id = samples->functions.items[function_id - 1].module_id;

	return module_id ? basename(samples->modules.items[module_id - 1].path) : "";
}

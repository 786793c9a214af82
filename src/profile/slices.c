#include "profile/slices.h"

#include "base/error.h"
#include "profile/database.h"

struct slice_loader {
	const struct pl_samples *samples;
	pl_sample_slices *slices;
	bool of_waits; /* The table that is being read refers to `wait`, and not to `sample`. */
	PL_MAP(struct wanted_sample {
		struct {
			uint32_t id, is_wait;
		} key;
		uint32_t index;
	})
	wanted;
	double *sums; /* the weight of each sample's slices, by index */
};

static void free_loader(struct slice_loader *loader)
{
	pl_map_free(&loader->wanted);
	free(loader->sums);
}

static int add_part(struct slice_loader *loader, uint32_t id, uint64_t start_ns, uint64_t end_ns,
		    uint64_t weight)
{
	const struct wanted_sample *sample = pl_map_find(&loader->wanted, { id, loader->of_waits });

	if (!sample || !weight || start_ns >= end_ns)
		return 0;
	loader->sums[sample->index] += (double)weight;
	return pl_vec_push(
		loader->slices,
		(struct pl_sample_slice){ start_ns, end_ns, (double)weight,
					  loader->samples->samples.items[sample->index].thread_id,
					  sample->index });
}

static int add_slice(struct pl_profile *profile, void *record, void *loader)
{
	const struct pl_slice_record *slice = record;
	uint64_t half_ns = profile->overview.sampling.slice_ns / 2;

	return add_part(loader, slice->owner_id, pl_minus(slice->time_ns, half_ns),
			slice->time_ns + half_ns, slice->weight);
}

static int add_long_wait(struct pl_profile *profile, void *record, void *loader)
{
	const struct pl_long_wait_record *wait = record;
	struct pl_window window = profile->overview.window;
	uint64_t start_ns = pl_max(wait->start_ns, window.from_ns);
	uint64_t end_ns = pl_min(wait->end_ns, window.to_ns ?: INT64_MAX);

	return add_part(loader, wait->wait_id, start_ns, end_ns, end_ns - start_ns);
}

static int compare_threads(const void *left, const void *right)
{
	const struct pl_sample_slice *a = left, *b = right;

	return pl_compare(a->thread_id, b->thread_id)	    ?:
		       pl_compare(a->start_ns, b->start_ns) ?:
							      pl_compare(a->sample, b->sample);
}

int pl_profile_load_slices(struct pl_profile *profile, const struct pl_samples *samples,
			   const bool *wanted, pl_sample_slices *slices)
{
	pl_cleanup(free_loader) struct slice_loader loader = {
		samples, slices, .sums = calloc(samples->samples.count + 1, sizeof(double))
	};
	uint64_t margin = pl_window_margin(&profile->overview);

	if (!loader.sums)
		return pl_fail_memory();
	for (uint32_t i = 0; i < samples->samples.count; i++) {
		const struct pl_sample_record *sample = &samples->samples.items[i];

		if (!wanted[i])
			continue;

		struct wanted_sample *entry =
			pl_map_get(&loader.wanted, { sample->id, sample->reason != NULL });

		if (!entry)
			return -ENOMEM;
		entry->index = i;
	}
	if (!loader.wanted.count)
		return 0;
	PL_TRY(pl_profile_each_row(profile, PL_TABLE_sample_time, PL_SLICES_IN_WINDOW, margin,
				   add_slice, &loader));
	loader.of_waits = true;
	PL_TRY(pl_profile_each_row(profile, PL_TABLE_wait_time, PL_SLICES_IN_WINDOW, margin,
				   add_slice, &loader));
	PL_TRY(pl_profile_each_row(profile, PL_TABLE_long_wait, "", 0, add_long_wait, &loader));
	pl_vec_for_each(slice, slices)
		slice->weight *= (double)samples->samples.items[slice->sample].weight /
				 loader.sums[slice->sample];
	pl_vec_sort(slices, compare_threads);
	return 0;
}

static size_t count_before(const pl_sample_slices *slices, uint64_t thread_id)
{
	size_t low = 0, high = slices->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (slices->items[middle].thread_id < thread_id)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

pl_sample_slices pl_slices_of_thread(const pl_sample_slices *slices, uint32_t thread_id)
{
	size_t first = count_before(slices, thread_id);
	size_t count = count_before(slices, (uint64_t)thread_id + 1) - first;

	return (pl_sample_slices){ count ? slices->items + first : NULL, count };
}

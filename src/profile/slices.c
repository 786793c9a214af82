#include "profile/slices.h"

#include "base/error.h"
#include "profile/database.h"
#include "profile/gpu_samples.h"

struct part_walk {
	pl_part_visitor *visit;
	void *data;
	bool of_waits;
};

static int visit_slice(struct pl_profile *profile, void *record, void *data)
{
	const struct pl_slice_record *slice = record;
	const struct part_walk *walk = data;

	if (slice->time_ns == PERFLOOM_UNKNOWN || slice->count == PERFLOOM_UNKNOWN ||
	    slice->weight == PERFLOOM_UNKNOWN)
		return pl_profile_fail_damaged(profile, walk->of_waits ? PL_TABLE_wait_time :
									 PL_TABLE_sample_time);
	return walk->visit(&(struct pl_sample_part){ slice->owner_id, walk->of_waits,
						     slice->time_ns, slice->time_ns, slice->count,
						     slice->weight },
			   walk->data);
}

static int visit_long_wait(struct pl_profile *profile, void *record, void *data)
{
	const struct pl_long_wait_record *wait = record;
	const struct part_walk *walk = data;
	struct pl_window window = profile->overview.window;
	uint64_t start_ns = pl_max(wait->start_ns, window.from_ns);
	uint64_t end_ns = pl_min(wait->end_ns, window.to_ns ?: INT64_MAX);

	if (start_ns >= end_ns)
		return 0;
	return walk->visit(&(struct pl_sample_part){ wait->wait_id, true, start_ns, end_ns, 0,
						     end_ns - start_ns },
			   walk->data);
}

int pl_profile_each_part(struct pl_profile *profile, enum pl_time time, pl_part_visitor *visit,
			 void *data)
{
	uint64_t margin = pl_window_margin(&profile->overview);
	struct part_walk walk = { visit, data };

	if (time == PL_GPU_TIME)
		return pl_each_gpu_part(profile, visit, data);
	if (time != PL_WAIT_TIME)
		PL_TRY(pl_profile_each_row(profile, PL_TABLE_sample_time, PL_SLICES_IN_WINDOW,
					   margin, visit_slice, &walk));
	if (!pl_time_has_waits(time))
		return 0;
	walk.of_waits = true;
	PL_TRY(pl_profile_each_row(profile, PL_TABLE_wait_time, PL_SLICES_IN_WINDOW, margin,
				   visit_slice, &walk));
	return pl_profile_each_row(profile, PL_TABLE_long_wait, "", 0, visit_long_wait, &walk);
}

struct slice_loader {
	const struct pl_samples *samples;
	pl_sample_slices *slices;
	uint64_t slice_ns;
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

static int add_slice(const struct pl_sample_part *part, void *data)
{
	struct slice_loader *loader = data;
	const struct wanted_sample *sample =
		pl_map_find(&loader->wanted, { part->id, part->is_wait });
	uint64_t half_ns = part->start_ns == part->end_ns ? loader->slice_ns / 2 : 0;
	uint64_t start_ns = pl_minus(part->start_ns, half_ns), end_ns = part->end_ns + half_ns;

	if (!sample || !part->weight || start_ns >= end_ns)
		return 0;
	loader->sums[sample->index] += (double)part->weight;
	return pl_vec_push(
		loader->slices,
		(struct pl_sample_slice){ start_ns, end_ns, (double)part->weight,
					  loader->samples->samples.items[sample->index].thread_id,
					  sample->index });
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
		samples, slices, profile->overview.sampling.slice_ns,
		.sums = calloc(samples->samples.count + 1, sizeof(double))
	};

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
	PL_TRY(pl_profile_each_part(profile, PL_WALL_TIME, add_slice, &loader));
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

#include "export/stacks.h"

#include <string.h>

#include "base/error.h"
#include "views/filter.h"

bool pl_export_has_thread(const struct pl_export_source *source, uint64_t pid, uint64_t tid)
{
	return (!source->filter.pid || pid == source->filter.pid) &&
	       (!source->filter.tid || tid == source->filter.tid);
}

bool pl_export_has_region(const struct pl_export_source *source, uint64_t region_id)
{
	return !source->filter.region || (region_id - 1 < source->regions.count &&
					  source->regions.items[region_id - 1].passes);
}

static int keep_region(const struct pl_region_record *record, void *data)
{
	struct pl_export_source *source = data;
	struct pl_export_region region = {
		(uint32_t)record->parent_id,
		strdup(record->name),
		pl_export_has_region(source, record->parent_id) ||
			strcmp(record->name, source->filter.region) == 0,
	};

	if (region.name && pl_vec_push(&source->regions, region) == 0)
		return 0;
	free(region.name);
	return pl_fail_memory();
}

int pl_export_load_regions(struct pl_profile *profile, const struct pl_sample_filter *filter,
			   struct pl_export_source *source)
{
	*source = (struct pl_export_source){ *filter };
	return pl_profile_each_region(profile, keep_region, source);
}

static int sample_use(const struct pl_use_record *use, void *data)
{
	struct pl_export_source *source = data;
	struct pl_samples *samples = &source->samples;
	uint32_t id = (uint32_t)use->region_id;
	struct pl_sample_record sample = {
		(uint32_t)use->thread_id,
		id,
		id,
		use->calls == PERFLOOM_UNKNOWN ? 0 : use->calls,
		use->self_wall_ns == PERFLOOM_UNKNOWN ? 0 : use->self_wall_ns,
	};

	if (use->thread_id - 1 >= samples->threads.count ||
	    use->region_id - 1 >= source->regions.count ||
	    !pl_export_has_thread(source, use->thread.pid, use->thread.tid) ||
	    !pl_export_has_region(source, id))
		return 0;
	samples->count += sample.count;
	samples->weight += sample.weight;
	return pl_vec_push(&samples->samples, sample);
}

/* Each region becomes a function, a location and a stack, all with the region's id. */
static int stack_regions(struct pl_profile *profile, struct pl_export_source *source)
{
	struct pl_samples *s = &source->samples;

	s->functions.count = s->locations.count = s->stacks.count = s->samples.count = 0;
	for (uint32_t id = 1; id <= source->regions.count; id++) {
		const struct pl_export_region *region = &source->regions.items[id - 1];

		if (pl_vec_push(&s->functions,
				(struct pl_function_record){ 0, region->name, "" }) ||
		    pl_vec_push(&s->locations, (struct pl_location_record){ id }) ||
		    pl_vec_push(&s->stacks, (struct pl_stack_record){ region->parent_id, id }))
			return pl_fail_memory();
	}
	return pl_profile_each_use(profile, sample_use, source);
}

int pl_export_load_stacks(struct pl_profile *profile, const struct pl_sample_filter *filter,
			  struct pl_export_source *source)
{
	const struct pl_sampling_record *sampling = &pl_profile_overview(profile)->sampling;
	int err = pl_export_load_regions(profile, filter, source);

	if (err)
		return err;
	if (!sampling->event && !source->regions.count)
		return pl_fail(ENOENT, "this profile has neither call stacks nor regions; "
				       "'perfloom record' takes call stacks");
	source->of_regions = !sampling->count && source->regions.count;
	err = pl_filter_check(filter, sampling);
	if (!err)
		err = pl_profile_load_samples(profile, filter, &source->samples);
	if (!err && source->of_regions)
		err = stack_regions(profile, source);
	return err || source->samples.samples.count ? err : pl_filter_found_nothing(filter);
}

void pl_export_source_free(struct pl_export_source *source)
{
	pl_samples_free(&source->samples);
	pl_vec_for_each(region, &source->regions)
		free(region->name);
	pl_vec_free(&source->regions);
}

#include "export/stacks.h"

#include "base/error.h"

static int add_use_as_sample(const struct pl_use_record *use, void *data)
{
	struct pl_export_stacks *stacks = data;
	struct pl_samples *samples = &stacks->samples;
	uint32_t id = (uint32_t)use->region_id;
	struct pl_sample_record sample = {
		.thread_id = (uint32_t)use->thread_id,
		.stack_id = id,
		.region_id = id,
		.count = use->sum.calls == PERFLOOM_UNKNOWN ? 0 : use->sum.calls,
		.weight = use->sum.self_wall_ns == PERFLOOM_UNKNOWN ? 0 : use->sum.self_wall_ns,
	};

	if (!pl_thread_passes(stacks->filter, use->thread.pid, use->thread.tid) ||
	    !pl_region_passes(&stacks->regions, id))
		return 0;
	samples->count += sample.count;
	samples->weight += sample.weight;
	return pl_vec_push(&samples->samples, sample);
}

/* Each region becomes a function, a location and a stack, all with the region's id. */
static int load_regions_as_samples(struct pl_profile *profile, struct pl_export_stacks *stacks)
{
	struct pl_samples *s = &stacks->samples;

	if (pl_window_is_set(pl_profile_overview(profile)->window))
		return pl_fail(ENOENT,
			       "this profile has no samples, and the totals of its regions "
			       "cannot honour --from and --to; 'perfloom record' takes samples");
	/* This is for the threads alone. */
	PL_TRY(pl_filter_samples(profile, &(struct pl_filter){ 0 }, s));
	s->functions.count = s->locations.count = s->stacks.count = s->samples.count = 0;
	s->weight = 0;
	for (uint32_t id = 1; id <= stacks->regions.regions.count; id++) {
		const struct pl_listed_region *region = pl_region_at(&stacks->regions, id);

		PL_TRY(pl_vec_push(&s->functions,
				   (struct pl_function_record){ id, 0, region->name, "", "" }));
		PL_TRY(pl_vec_push(&s->locations, (struct pl_location_record){ id, id }));
		PL_TRY(pl_vec_push(&s->stacks,
				   (struct pl_stack_record){ id, region->parent_id, id }));
	}
	PL_TRY(pl_profile_each_use(profile, add_use_as_sample, stacks));
	return s->samples.count ? 0 : pl_filter_found_nothing(stacks->filter);
}

int pl_export_stacks_load(struct pl_profile *profile, const struct pl_filter *filter,
			  struct pl_export_stacks *stacks)
{
	const struct pl_sampling_record *sampling = &pl_profile_overview(profile)->sampling;

	*stacks = (struct pl_export_stacks){ filter };
	PL_TRY(pl_region_list_load(profile, filter->region, &stacks->regions));
	stacks->of_regions = !sampling->count && stacks->regions.regions.count &&
			     pl_time_is_of_event(filter->time);
	if (stacks->of_regions)
		return load_regions_as_samples(profile, stacks);
	if (sampling->event || filter->time == PL_GPU_TIME)
		return pl_filter_samples(profile, filter, &stacks->samples) ?:
			       pl_add_reason_frames(&stacks->samples);
	return pl_fail(ENOENT, "this profile has neither call stacks nor regions; "
			       "'perfloom record' takes call stacks");
}

void pl_export_stacks_free(struct pl_export_stacks *stacks)
{
	pl_samples_free(&stacks->samples);
	pl_region_list_free(&stacks->regions);
}

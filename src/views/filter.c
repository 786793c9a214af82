#include "views/filter.h"

#include "base/error.h"
#include "profile/gpu_samples.h"
#include "views/folding.h"
#include "views/region_list.h"
#include "views/stack_events.h"

struct sieve {
	const struct pl_filter *filter;
	struct pl_region_list regions;
};

static void free_sieve(struct sieve *sieve)
{
	pl_region_list_free(&sieve->regions);
}

static bool passes(const struct pl_sample_record *sample, const struct pl_thread_label *thread,
		   void *data)
{
	const struct sieve *sieve = data;

	return pl_thread_passes(sieve->filter, thread->pid, thread->tid) &&
	       pl_region_passes(&sieve->regions, sample->region_id);
}

int pl_filter_found_nothing(const struct pl_filter *filter)
{
	if (pl_filter_is_set(filter))
		return pl_fail(ENOENT, "nothing in the profile passes --pid, --tid and --region; "
				       "'perfloom report' shows what it has");
	return 0;
}

struct pl_weight pl_weight_of(const struct pl_overview *overview, enum pl_time time)
{
	if (time == PL_WAIT_TIME)
		return (struct pl_weight){ "wait", "wait_ns", true };
	if (time == PL_WALL_TIME)
		return (struct pl_weight){ "wall", "wall_ns", true };
	if (time == PL_GPU_TIME)
		return (struct pl_weight){ "gpu", "gpu_ns", true };
	return (struct pl_weight){ overview->sampling.event, overview->sampling.event,
				   pl_samples_are_time(overview) };
}

static int check_time(const struct pl_overview *overview, enum pl_time time)
{
	if (time == PL_GPU_TIME && !pl_has_gpu_time(overview))
		return pl_fail(ENOENT, "this profile has no GPU time: "
				       "no kernel or copy of the program was recorded");
	if (pl_time_has_waits(time) && !overview->sampling.has_waits)
		return pl_fail(ENOENT, "this profile has no waits; 'perfloom record' takes them, "
				       "but not with --no-waits or --exact");
	if (time == PL_WALL_TIME && !pl_samples_are_time(overview))
		return pl_fail(
			ENOENT,
			"the samples are of %s, which does not add up to wall time with the waits; "
			"use '--time wait', or record with task-clock first",
			overview->sampling.event);
	return 0;
}

int pl_filter_samples_and_totals(struct pl_profile *profile, const struct pl_filter *filter,
				 struct pl_samples *samples, pl_function_totals *totals)
{
	const struct pl_overview *overview = pl_profile_overview(profile);
	const struct pl_sampling_record *sampling = &overview->sampling;
	bool has_samples = sampling->count && filter->time != PL_GPU_TIME;
	pl_cleanup(free_sieve) struct sieve sieve = { filter };

	PL_TRY(check_time(overview, filter->time));
	if (filter->region && has_samples && !sampling->has_regions && filter->time != PL_WAIT_TIME)
		return pl_fail(ENOENT, "these samples do not know their region, "
				       "as they are from -p, or from --exact or the kernel's "
				       "sampler in a profile of an older format");
	if (pl_window_is_set(overview->window) && has_samples && !sampling->slice_ns)
		return pl_fail(ENOENT, "these samples have no times for --from and --to, "
				       "as they are from --exact or a profile of format 1");
	PL_TRY(pl_region_list_load(profile, filter->region, &sieve.regions));
	PL_TRY(pl_profile_load_samples(profile, filter->time, passes, &sieve, samples));
	if (pl_time_is_of_event(filter->time)) {
		struct pl_stack_events events;

		pl_list_stack_events(overview, &events);
		PL_TRY(pl_profile_load_counts(profile, &events, samples));
		if (totals && sampling->thinned)
			PL_TRY(pl_profile_load_function_totals(profile, samples, &events, passes,
							       &sieve, totals));
	}
	if (!filter->shows_interpreter)
		PL_TRY(pl_fold_interpreter(samples));
	if (filter->time == PL_GPU_TIME)
		PL_TRY(pl_add_region_frames(profile, samples));
	return samples->samples.count ? 0 : pl_filter_found_nothing(filter);
}

int pl_filter_samples(struct pl_profile *profile, const struct pl_filter *filter,
		      struct pl_samples *samples)
{
	return pl_filter_samples_and_totals(profile, filter, samples, NULL);
}

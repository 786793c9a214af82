#include "views/filter.h"

#include "base/error.h"
#include "views/region_list.h"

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

int pl_filter_samples(struct pl_profile *profile, const struct pl_filter *filter,
		      struct pl_samples *samples)
{
	const struct pl_overview *overview = pl_profile_overview(profile);
	const struct pl_sampling_record *sampling = &overview->sampling;
	pl_cleanup(free_sieve) struct sieve sieve = { filter };

	if (filter->region && sampling->count && !sampling->has_regions)
		return pl_fail(ENOENT, "these samples do not know their region, "
				       "as they are from -p, from --exact, or from the kernel's "
				       "sampler in a profile of format 1");
	if (pl_window_is_set(overview->window) && sampling->count && !sampling->slice_ns)
		return pl_fail(ENOENT, "these samples have no times for --from and --to, "
				       "as they are from --exact or a profile of format 1");
	PL_TRY(pl_region_list_load(profile, filter->region, &sieve.regions));
	PL_TRY(pl_profile_load_samples(profile, passes, &sieve, samples));
	return samples->samples.count ? 0 : pl_filter_found_nothing(filter);
}

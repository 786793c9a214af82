#include "views/filter.h"

#include <string.h>

#include "base/error.h"

int pl_filter_found_nothing(const struct pl_sample_filter *filter)
{
	if (pl_filter_is_set(filter))
		return pl_fail(ENOENT, "nothing in the profile passes --pid, --tid and --region; "
				       "'perfloom report' shows what it has");
	return 0;
}

int pl_filter_samples(struct pl_profile *profile, const struct pl_sample_filter *filter,
		      struct pl_samples *samples)
{
	const struct pl_sampling_record *sampling = &pl_profile_overview(profile)->sampling;

	if (filter->region && sampling->count && strcmp(sampling->sampler, "signal") != 0)
		return pl_fail(
			ENOENT,
			"these samples do not know their region; record with '--sampler signal'");
	PL_TRY(pl_profile_load_samples(profile, filter, samples));
	return samples->samples.count ? 0 : pl_filter_found_nothing(filter);
}

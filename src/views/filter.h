/* What to say when --pid, --tid or --region cannot give what was asked for. */
#pragma once

#include "profile/samples.h"

static inline bool pl_filter_is_set(const struct pl_sample_filter *filter)
{
	return filter->pid || filter->tid || filter->region;
}

/* Refuses a region, if there are samples and they do not know theirs. */
int pl_filter_check(const struct pl_sample_filter *filter,
		    const struct pl_sampling_record *sampling);

/* Gives an error if there is a filter, since that is then the likely cause; or else 0. */
int pl_filter_found_nothing(const struct pl_sample_filter *filter);

/* pl_profile_load_samples() between the two checks. Free the samples also after a failure. */
int pl_filter_samples(struct pl_profile *profile, const struct pl_sample_filter *filter,
		      struct pl_samples *samples);

/* Applies --pid, --tid and --region, and explains why they cannot give what was asked for. */
#pragma once

#include "profile/samples.h"

/* A member that is 0 or NULL lets everything pass. */
struct pl_filter {
	uint64_t pid;
	uint64_t tid;
	const char *region;
};

static inline bool pl_filter_is_set(const struct pl_filter *filter)
{
	return filter->pid || filter->tid || filter->region;
}

static inline bool pl_thread_passes(const struct pl_filter *filter, uint64_t pid, uint64_t tid)
{
	return (!filter->pid || pid == filter->pid) && (!filter->tid || tid == filter->tid);
}

/* Call it on an empty result. It fails if there is a filter, which is then the likely cause. */
int pl_filter_found_nothing(const struct pl_filter *filter);

/*
 * Loads the samples that pass. It fails if the filter leaves none, or if a region or a time is
 * asked of samples that do not know theirs. Free the samples also after a failure.
 */
int pl_filter_samples(struct pl_profile *profile, const struct pl_filter *filter,
		      struct pl_samples *samples);

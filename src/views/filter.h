/*
 * Applies --pid, --tid, --region, --time and --interpreter, and explains why they cannot give what
 * was asked for.
 */
#pragma once

#include "profile/function_totals.h"

/* A member that is 0 or NULL lets everything pass. */
struct pl_filter {
	uint64_t pid;
	uint64_t tid;
	const char *region;
	enum pl_time time;
	bool shows_interpreter; /* Else its functions are folded away; see folding.h. */
};

static inline bool pl_samples_are_time(const struct pl_overview *overview)
{
	return overview->sampling.event && *overview->sampling.unit;
}

/* Whether the samples and the waits of each thread add up to its life. */
static inline bool pl_has_wall_time(const struct pl_overview *overview)
{
	return pl_samples_are_time(overview) && overview->sampling.has_waits;
}

static inline bool pl_has_gpu_time(const struct pl_overview *overview)
{
	return overview->nr_kernels || overview->has_copies;
}

/* What the weights of samples stand for. */
struct pl_weight {
	const char *name;   /* the event, "wait", "wall" or "gpu" */
	const char *column; /* the name for programs */
	bool is_time;
};

struct pl_weight pl_weight_of(const struct pl_overview *overview, enum pl_time time);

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
 * Loads the samples that pass. It fails if the filter leaves none, or if the profile lacks what it
 * asks for. Free the samples also after a failure.
 */
int pl_filter_samples(struct pl_profile *profile, const struct pl_filter *filter,
		      struct pl_samples *samples);

/* The same, and the exact totals of functions if the samples can give only estimates of those. */
int pl_filter_samples_and_totals(struct pl_profile *profile, const struct pl_filter *filter,
				 struct pl_samples *samples, pl_function_totals *totals);

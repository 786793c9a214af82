/* Reading the call stacks of a profile. */
#pragma once

#include "profile/profile.h"

/* Functions of no module, which stand for something else. */
#define PL_CUT_FUNCTION "[cut]"		      /* the outer frames of a stack that was not whole */
#define PL_KERNEL_FUNCTION "[kernel]"	      /* all that runs in kernel mode */
#define PL_UNSAMPLED_FUNCTION "[not sampled]" /* what no sample stands for; its count is 0 */

/* All of it, in memory and checked: every id leads somewhere. Item i has id i + 1. */
struct pl_samples {
	PL_VEC(struct pl_module_record) modules;
	PL_VEC(struct pl_function_record) functions;
	PL_VEC(struct pl_location_record) locations;
	PL_VEC(struct pl_stack_record) stacks;
	PL_VEC(struct pl_thread_label) threads;
	PL_VEC(struct pl_sample_record) samples; /* only those that were kept, so not by id */
	uint64_t count, weight;			 /* their sums */
};

typedef bool pl_sample_test(const struct pl_sample_record *sample,
			    const struct pl_thread_label *thread, void *data);

/*
 * Loads the samples in the profile's window for which `keep` is true. The strings last as long as
 * the profile. Free the samples also after a failure.
 */
int pl_profile_load_samples(struct pl_profile *profile, pl_sample_test *keep, void *data,
			    struct pl_samples *samples);
void pl_samples_free(struct pl_samples *samples);

static inline uint32_t pl_stack_function(const struct pl_samples *samples, uint32_t stack_id)
{
	return samples->locations.items[samples->stacks.items[stack_id - 1].location_id - 1]
		.function_id;
}

/* The last part of the module's path; empty for a function of no module. */
const char *pl_function_module(const struct pl_samples *samples, uint32_t function_id);

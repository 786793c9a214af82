/*
 * Which function to name when a stack keeps a device idle. A helper such as now() tells little, and
 * the helpers of one task would split its time. So the culprit is the function at which the stack
 * leaves those that lead to the GPU: prepare() in main > train > prepare > spin > now, if train()
 * launches kernels and prepare() does not.
 */
#pragma once

#include "views/activities.h"

struct pl_culprit {
	uint32_t function_id, caller_id; /* Each is 0 if the stack has none. */
	bool covers_callees;
};

/*
 * Gives one for each stack, by its id, for the caller to free. The samples have to have the stacks
 * of the profile, unfolded. `entries` are those of pl_find_runtime_entries().
 */
int pl_find_culprits(struct pl_profile *profile, const struct pl_samples *samples,
		     const struct pl_setting *settings, const uint32_t *entries,
		     struct pl_culprit **result);

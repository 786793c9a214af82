#pragma once

#include "profile/samples.h"

/* What a function has had of one event in one thread and region, with all that it has called. */
struct pl_function_total {
	struct pl_sample_record owner; /* It has the thread and the region alone. */
	uint32_t function_id;
	uint32_t event; /* its index among those that were asked for */
	uint64_t value;
};

typedef PL_VEC(struct pl_function_total) pl_function_totals;

/*
 * Loads the totals for whose owners `keep` is true, of the functions that have whole ones. They are
 * exact even where the stacks of an exact profile are thinned. `samples` has to be as it was
 * loaded.
 */
int pl_profile_load_function_totals(struct pl_profile *profile, const struct pl_samples *samples,
				    const struct pl_stack_events *events, pl_sample_test *keep,
				    void *data, pl_function_totals *totals);

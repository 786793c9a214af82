/* The call stacks that pprof and folded export. Without samples, regions stand in for them. */
#pragma once

#include "views/filter.h"
#include "views/region_list.h"

struct pl_export_stacks {
	const struct pl_filter *filter;
	struct pl_region_list regions;
	struct pl_samples samples;
	bool of_regions; /* The frames are regions. A count is then of calls, a weight wall time. */
};

/* Free the stacks also after a failure. */
int pl_export_stacks_load(struct pl_profile *profile, const struct pl_filter *filter,
			  struct pl_export_stacks *stacks);
void pl_export_stacks_free(struct pl_export_stacks *stacks);

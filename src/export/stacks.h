/* What the exporters read from a profile, with the filter applied. */
#pragma once

#include "profile/regions.h"
#include "profile/samples.h"

struct pl_export_region {
	uint32_t parent_id;
	char *name;
	bool passes; /* the filter */
};

struct pl_export_source {
	struct pl_sample_filter filter;
	PL_VEC(struct pl_export_region) regions; /* by id, less 1 */

	/* Only with the stacks. */
	struct pl_samples samples;
	bool of_regions; /* for lack of samples: a count is of calls, and a weight is wall time */
};

/* Use one of the two. Free the source also after a failure. */
int pl_export_load_regions(struct pl_profile *profile, const struct pl_sample_filter *filter,
			   struct pl_export_source *source);
int pl_export_load_stacks(struct pl_profile *profile, const struct pl_sample_filter *filter,
			  struct pl_export_source *source);
void pl_export_source_free(struct pl_export_source *source);

bool pl_export_has_thread(const struct pl_export_source *source, uint64_t pid, uint64_t tid);

/* An id that leads nowhere stands for "outside all regions". */
bool pl_export_has_region(const struct pl_export_source *source, uint64_t region_id);

/* What the lines of the chosen functions have cost. */
#pragma once

#include "views/annotate/annotate.h"

enum {
	PL_RAN,
	PL_WAITED,
	PL_NR_COSTS
};

/* `total` has the calls that are made there too. A recursion counts once. */
struct pl_cost {
	uint64_t self_count, self_weight;
	uint64_t total_count, total_weight;
	const void *counted_for; /* the last sample that `total` has got */
	/* For each of the samples' other events. NULL if they have none, or nothing has run here.
	 */
	struct pl_other_cost {
		uint64_t self, total;
	} * others;
};

struct pl_line_cost {
	struct {
		uint32_t file, number; /* The file is an id in `files`. The number may be 0. */
	} key;
	const struct pl_function_record *function;
	const char *module;
	struct pl_cost costs[PL_NR_COSTS];
};

struct pl_line_costs {
	struct pl_samples samples[PL_NR_COSTS];
	struct pl_names files;
	PL_MAP(struct pl_line_cost) lines; /* Once loaded they are in order, and no longer a map. */
	struct pl_cost whole[PL_NR_COSTS];
	const struct pl_function_record *function; /* the first that was chosen by its name */
	size_t nr_names;			   /* of those */
};

/* Free the costs also after a failure. */
int pl_load_line_costs(struct pl_profile *profile, const struct pl_annotate_request *request,
		       struct pl_line_costs *costs);
void pl_line_costs_free(struct pl_line_costs *costs);

/* Explains a gate that a whole run has failed: which functions and lines have grown most. */
#pragma once

#include "views/diff/comparison.h"

/* All zeros is one that has loaded nothing yet. */
struct pl_growth {
	bool is_loaded;
	struct pl_comparison lines;
};

/* Loads what it takes to explain the event, if the stacks of both profiles have that. */
int pl_growth_load(const struct pl_diff_request *request, const char *event,
		   struct pl_growth *growth);

/* If the stacks lack the event, this says how to get it, or nothing if there is no way. */
int pl_put_growth(const struct pl_growth *growth, const char *event, struct pl_outlet *outlet);

void pl_growth_free(struct pl_growth *growth);

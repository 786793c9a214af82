/* The source of a function, with what each of its lines has cost. */
#pragma once

#include "views/function_choice.h"
#include "views/table.h"

typedef PL_VEC(const char *) pl_source_folders;

struct pl_annotate_request {
	struct pl_function_wish function;
	struct pl_filter filter;
	pl_source_folders folders; /* where sources may have moved to */
	uint32_t context;	   /* the lines to show on either side of one with a cost */
};

/* The table goes to `outlet`, and what there is to say about the sources to `remarks`. */
int pl_annotate(struct pl_profile *profile, const struct pl_annotate_request *request,
		struct pl_outlet *outlet, const struct pl_outlet *remarks);

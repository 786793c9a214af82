/* Which launches get rows. All zeros is the filter that lets everything pass. */
#pragma once

#include <regex.h>

#include "base/vec.h"

struct pl_rocprof_range {
	uint64_t first, last;
};

typedef PL_VEC(struct pl_rocprof_range) pl_rocprof_ranges;

struct pl_rocprof_pattern {
	bool given;
	regex_t regex;
};

struct pl_rocprof_filter {
	struct pl_rocprof_pattern include, exclude;
	PL_VEC(char *) parts;	      /* a name has to contain one of them */
	pl_rocprof_ranges iterations; /* of a kernel in a process, from 1 */
	pl_rocprof_ranges dispatches; /* of a process, from 0 */
	pl_rocprof_ranges devices;    /* from 0 */
};

/* Replaces what it was. `option` is for the message. */
int pl_rocprof_pattern_set(struct pl_rocprof_pattern *pattern, const char *option,
			   const char *text);

bool pl_rocprof_name_passes(const struct pl_rocprof_filter *filter, const char *name);

/* With no range, every number is in. */
bool pl_rocprof_in_ranges(const pl_rocprof_ranges *ranges, uint64_t number);

void pl_rocprof_filter_free(struct pl_rocprof_filter *filter);

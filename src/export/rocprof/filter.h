/* Which launches, copies and ranges get rows. All zeros is the filter that lets everything pass. */
#pragma once

#include <regex.h>

#include "base/names.h"

struct pl_rocprof_range {
	uint64_t first, last;
};

typedef PL_VEC(struct pl_rocprof_range) pl_rocprof_ranges;

/* Nothing is kept for the delay, and then all for the length. With 0 repeats this never ends. */
struct pl_rocprof_period {
	uint64_t delay_ns, length_ns, repeats;
};

struct pl_rocprof_pattern {
	bool given;
	regex_t regex;
};

struct pl_rocprof_filter {
	struct pl_rocprof_pattern include, exclude;
	struct pl_names parts;	      /* A kernel's name has to contain one of these. */
	pl_rocprof_ranges iterations; /* They count one kernel's launches in a process, from 1. */
	pl_rocprof_ranges dispatches; /* They count all launches in a process, from 0. */
	pl_rocprof_ranges devices;    /* They count from 0. */
	PL_VEC(struct pl_rocprof_period) periods; /* They follow each other from the run's start. */
};

/* Replaces the pattern. An empty text clears it. `option` is for the error message. */
int pl_rocprof_pattern_set(struct pl_rocprof_pattern *pattern, const char *option,
			   const char *text);

bool pl_rocprof_matches_whole(const struct pl_rocprof_pattern *pattern, const char *text);

void pl_rocprof_pattern_free(struct pl_rocprof_pattern *pattern);

bool pl_rocprof_time_passes(const struct pl_rocprof_filter *filter, uint64_t ns);

bool pl_rocprof_name_passes(const struct pl_rocprof_filter *filter, const char *name);

/* An empty list of ranges lets every number pass. */
bool pl_rocprof_in_ranges(const pl_rocprof_ranges *ranges, uint64_t number);

void pl_rocprof_filter_free(struct pl_rocprof_filter *filter);

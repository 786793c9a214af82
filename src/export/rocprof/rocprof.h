/* A profile as the CSV files of rocprofv3. docs/rocprof.md has the layouts and the differences. */
#pragma once

#include "export/rocprof/filter.h"
#include "export/rocprof/path.h"
#include "export/rocprof/stats.h"

struct pl_rocprof_request {
	/* The writer itself decides on the files of the agents and of the summary. */
	bool wanted[PL_ROCPROF_NR_LAYOUTS];
	bool mangled;	/* Name each kernel by its symbol. */
	bool truncated; /* Name each kernel without its scope and arguments. */
	bool renamed; /* Name each launch after the innermost region around it, if there is one. */
	bool agents_by_type;
	bool tells_files, tells_gaps;
	char *const *counters;
	size_t nr_counters;
	struct pl_rocprof_filter filter;
	const struct pl_rocprof_filter *common_filter; /* Rows have to pass this one too. */
	struct pl_rocprof_summary summary;
	struct pl_rocprof_place place;
};

/*
 * Writes the files, and never replaces one. `messages` gets their names, and notes on what they
 * lack. `summary` gets the summary, unless that has a file. Memory grows with the processes and
 * their kernels, and not with the launches.
 */
int pl_rocprof_write(struct pl_profile *profile, const struct pl_rocprof_request *request,
		     FILE *summary, FILE *messages);

/* A profile as the CSV files of rocprofv3. docs/rocprof.md has the layouts and the differences. */
#pragma once

#include "export/rocprof_filter.h"
#include "export/rocprof_path.h"
#include "export/rocprof_rows.h"

struct pl_rocprof_request {
	bool wanted[PL_ROCPROF_NR_LAYOUTS];
	bool mangled;	/* Name each kernel by its symbol. */
	bool truncated; /* Name each kernel without its scope and arguments. */
	char *const *counters;
	size_t nr_counters;
	struct pl_rocprof_filter filter;
	struct pl_rocprof_place place;
};

/*
 * Writes the files, and never replaces one. `messages` gets their names, and notes on what they
 * lack. Memory grows with the processes and their kernels, and not with the launches.
 */
int pl_rocprof_write(struct pl_profile *profile, const struct pl_rocprof_request *request,
		     FILE *messages);

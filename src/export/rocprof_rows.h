/* The rows of rocprofv3's four kinds of CSV file, called layouts. An unknown field is empty. */
#pragma once

#include <stdio.h>

#include "profile/dispatches.h"

enum pl_rocprof_layout {
	PL_ROCPROF_KERNEL_TRACE,
	PL_ROCPROF_COUNTERS,
	PL_ROCPROF_KERNEL_STATS,
	PL_ROCPROF_MARKERS,
	PL_ROCPROF_NR_LAYOUTS,
};

struct pl_rocprof_launch {
	const struct pl_dispatch_record *dispatch;
	const char *name;
	uint64_t number; /* It counts from 1 in each process. */
};

/* The statistics of one kernel. Only `calls` includes the launches that have no times. */
struct pl_rocprof_tally {
	uint32_t key;	  /* The id of the kernel's name. */
	uint32_t arrival; /* It orders kernels with equal times by their first launch. */
	uint64_t calls, timed;
	uint64_t total_ns, min_ns, max_ns;
	double mean, squared_deviations;
};

void pl_rocprof_tally_time(struct pl_rocprof_tally *tally, uint64_t ns);

/* Gives the word for the layout in a file's name. */
const char *pl_rocprof_layout_name(enum pl_rocprof_layout layout);

void pl_rocprof_put_header(FILE *out, enum pl_rocprof_layout layout);
void pl_rocprof_put_trace(FILE *out, const struct pl_rocprof_launch *launch);
void pl_rocprof_put_counter(FILE *out, const struct pl_rocprof_launch *launch, const char *counter,
			    double value);
void pl_rocprof_put_stats(FILE *out, const char *name, const struct pl_rocprof_tally *tally,
			  uint64_t all_ns);
void pl_rocprof_put_marker(FILE *out, const struct pl_span_record *span, uint64_t number);

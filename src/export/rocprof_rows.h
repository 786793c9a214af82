/* The four layouts of rocprofv3. What is unknown is an empty field. */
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
	uint64_t number; /* counted from 1 in each process */
};

/* The launches of a kernel. All but `calls` is over those that have times. */
struct pl_rocprof_tally {
	uint64_t calls, timed;
	uint64_t total_ns, min_ns, max_ns;
	double mean, squared_deviations;
};

void pl_rocprof_tally_time(struct pl_rocprof_tally *tally, uint64_t ns);

/* As it stands in a file's name. */
const char *pl_rocprof_layout_name(enum pl_rocprof_layout layout);

void pl_rocprof_put_header(FILE *out, enum pl_rocprof_layout layout);
void pl_rocprof_put_trace(FILE *out, const struct pl_rocprof_launch *launch);
void pl_rocprof_put_counter(FILE *out, const struct pl_rocprof_launch *launch, const char *counter,
			    double value);
void pl_rocprof_put_stats(FILE *out, const char *name, const struct pl_rocprof_tally *tally,
			  uint64_t all_ns);
void pl_rocprof_put_marker(FILE *out, const struct pl_span_record *span, uint64_t number);

/* The rows of rocprofv3's kinds of file, called layouts. An unknown field is never 0. */
#pragma once

#include <stdio.h>

#include "profile/dispatches.h"

enum pl_rocprof_layout {
	PL_ROCPROF_KERNEL_TRACE,
	PL_ROCPROF_COUNTERS,
	PL_ROCPROF_COPIES,
	PL_ROCPROF_MARKERS,
	PL_ROCPROF_KERNEL_STATS, /* From here on, they are written after the traces. */
	PL_ROCPROF_COPY_STATS,
	PL_ROCPROF_MARKER_STATS,
	PL_ROCPROF_DOMAIN_STATS,
	PL_ROCPROF_AGENTS,
	PL_ROCPROF_SUMMARY, /* This one is text with no header, and the user names it. */
	PL_ROCPROF_NR_LAYOUTS,
};

/*
 * An agent is the host, with the id 0, or a device, with its id in the profile. Rows call it
 * "Agent 1", or "GPU 0" if agents are numbered by their type.
 */
struct pl_rocprof_launch {
	const struct pl_dispatch_record *dispatch;
	const char *name;
	uint64_t number; /* It counts from 1 in each process. */
	bool agents_by_type;
};

/* Only `calls` includes the calls that have no times. */
struct pl_rocprof_tally {
	uint64_t calls, timed;
	uint64_t total_ns, min_ns, max_ns;
	double mean, squared_deviations;
};

/* NAN if `all_ns` is 0. */
double pl_rocprof_percentage(const struct pl_rocprof_tally *tally, uint64_t all_ns);
double pl_rocprof_deviation(const struct pl_rocprof_tally *tally);

/* Gives rocprofv3's word for a copy's direction. NULL for a fill, which it has no word for. */
const char *pl_rocprof_direction(const struct pl_copy_record *copy);

/* Gives the word for the layout in a file's name. */
const char *pl_rocprof_layout_name(enum pl_rocprof_layout layout);

void pl_rocprof_put_header(FILE *out, enum pl_rocprof_layout layout);
void pl_rocprof_put_trace(FILE *out, const struct pl_rocprof_launch *launch);
void pl_rocprof_put_counter(FILE *out, const struct pl_rocprof_launch *launch, const char *counter,
			    double value);
void pl_rocprof_put_stats(FILE *out, const char *name, const struct pl_rocprof_tally *tally,
			  uint64_t all_ns);
void pl_rocprof_put_marker(FILE *out, const struct pl_span_record *span, uint64_t number);
void pl_rocprof_put_copy(FILE *out, const struct pl_copy_record *copy, uint64_t number,
			 bool agents_by_type);
void pl_rocprof_put_host(FILE *out, uint64_t nr_cpus);
void pl_rocprof_put_device(FILE *out, const struct pl_device_record *device);

/* The GPU kernels of a profile. Records that a visitor gets last for the call. */
#pragma once

#include "profile/regions.h"

struct pl_kernel_record {
	uint64_t id;	    /* counted from 1 */
	const char *name;   /* demangled */
	const char *symbol; /* as the runtime has it */
	/* When read: over all launches, and over those that have times. */
	uint64_t calls, failed, untimed;
	uint64_t total_ns, min_ns, max_ns;
	struct pl_figure work_items, work_groups;
	struct pl_spread spread; /* if there are several ranks */
};

/* One launch. Times count from the start of the run. */
struct pl_dispatch_record {
	uint64_t thread_id;
	uint64_t kernel_id;
	uint64_t device_id;
	uint64_t region_id;
	const char *status; /* "ok", "untimed" or "failed" */
	int64_t error;	    /* the runtime's code, if it has failed */
	uint64_t queue;	    /* counted from 1 in each process */
	uint64_t launch_ns, start_ns, end_ns;
	uint64_t grid[3], group[3]; /* in work-items */
	uint64_t local_bytes;

	/* When read. */
	uint64_t id; /* counted from 1, in the order of launch */
	uint64_t work_items, work_groups;
	const char *kernel, *symbol, *backend, *device;
	const char *region;	/* the innermost that was open, or NULL */
	const double *counters; /* for each of the overview's `gpu_counters`; NAN where unknown */
	struct pl_thread_label thread;
};

void pl_profile_add_kernel(struct pl_profile *profile, const struct pl_kernel_record *kernel);
void pl_profile_add_device(struct pl_profile *profile, uint64_t id, const char *backend,
			   const char *name);
void pl_profile_add_gpu_counter(struct pl_profile *profile, uint64_t id, const char *name);

/* Gives the key for its counters. */
uint64_t pl_profile_add_dispatch(struct pl_profile *profile,
				 const struct pl_dispatch_record *dispatch);
void pl_profile_add_dispatch_count(struct pl_profile *profile, uint64_t key, uint64_t counter_id,
				   double value);

typedef int pl_kernel_visitor(const struct pl_kernel_record *kernel, void *data);
typedef int pl_dispatch_visitor(const struct pl_dispatch_record *dispatch, void *data);

/* The busiest first. */
int pl_profile_each_kernel(struct pl_profile *profile, pl_kernel_visitor *visit, void *data);

/* In the order of launch. */
int pl_profile_each_dispatch(struct pl_profile *profile, pl_dispatch_visitor *visit, void *data);

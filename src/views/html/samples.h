/* The samples of a page, of all kinds of time, from which it works out each selection itself. */
#pragma once

#include "views/filter.h"
#include "views/html/call_tree.h"
#include "views/html/moments.h"

enum pl_sum_kind {
	PL_SUM_OF_RUNNING,
	PL_SUM_OF_WAITS,
	PL_SUM_OF_GPU_WORK,
	PL_SUM_OF_SECOND_EVENT, /* Each further event of an exact profile has the next kind. */
	PL_NR_SUM_KINDS = PL_SUM_OF_SECOND_EVENT + PERFLOOM_MAX_EVENTS
};

/* All the samples that a page does not tell apart. */
struct pl_page_sum {
	struct pl_page_sum_key {
		uint32_t thread_id, region_id;
		uint32_t frame_id; /* The innermost frame of a wait is its reason. */
		uint32_t line_id;  /* of the line whose own time this is; see pl_owning_line() */
		uint32_t call;	   /* a text */
		uint8_t kind, activity;
		uint16_t is_old; /* It is of the earlier run of a diff. */
	} key;
	uint64_t count, weight;
};

typedef PL_MAP(struct pl_page_sum) pl_page_sums;

struct pl_page_samples {
	struct pl_call_tree tree; /* If it is by name, the samples lose their threads and times. */
	pl_page_sums sums;
	struct pl_moments of_host, of_gpu;
	PL_VEC(uint32_t) idle_threads; /* as views/leads.h has it */
	unsigned int times;	       /* a bit for each enum pl_time that is there */
	struct pl_stack_events events; /* that the page offers. The first is that of PL_CPU_TIME. */
	double least_share; /* Frames below this part of their kind of time are pruned. */
};

void pl_page_samples_free(struct pl_page_samples *samples);

/* Fails if the profile lacks the filter's own kind of time. */
int pl_page_samples_add(struct pl_page_samples *samples, struct pl_profile *profile,
			const struct pl_filter *filter, bool is_old);

/* Makes the samples fit the document's limit, and adds them to it. */
int pl_page_samples_write(struct pl_page_samples *samples, const struct pl_filter *filter);

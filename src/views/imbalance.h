/* How evenly OpenMP teams have shared their work, from the stacks alone. */
#pragma once

#include "views/activities.h"

/* Times are of the work in a parallel section, without its waits in the runtime. */
struct pl_imbalance {
	uint32_t section_id; /* of its function; 0 for all sections of the team together */
	uint64_t nr_threads, total_ns;
	uint64_t tid, max_ns; /* of the thread that has worked longest */
};

/* Finds the section whose slowest thread is furthest above the mean. All zeros if there is none. */
int pl_find_imbalance(const struct pl_samples *samples, const struct pl_setting *settings,
		      struct pl_imbalance *worst);

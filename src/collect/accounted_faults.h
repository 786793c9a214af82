/*
 * perf_event misses the page faults that the kernel takes for a thread, as in read(). A follower
 * makes up for them when the run ends. Intervals need them as they happen, and get them from /proc.
 */
#pragma once

#include "collect/run.h"

/* All zeros is the start of a run. */
struct pl_accounted_faults {
	PL_VEC(struct pl_usage) of_process; /* as last seen, by the process's id less 1 */
	struct pl_usage sum;
	struct pl_usage floor; /* what the totals have been raised to, and so may not fall below */
	uint64_t next_look_ns;
};

/* Looks at the live processes, and raises the run's totals of faults if they clearly lack some. */
int pl_account_faults(struct pl_accounted_faults *faults, struct pl_run *run);

/* Keeps the run's totals at what they were raised to. */
void pl_keep_accounted_faults(const struct pl_accounted_faults *faults, struct pl_run *run);

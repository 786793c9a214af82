/*
 * A thread's usage is gone from /proc once it has ended. This keeps it for a thread that no agent
 * is going to report, as it is killed or static: perf events count on from what /proc has now.
 */
#pragma once

#include "collect/follow/counters.h"
#include "collect/run.h"

/* All zeros is one that is not open. */
struct pl_usage_gauge {
	struct pl_usage start;
	pl_open_counters counters;
	/*
	 * Counting switches takes privilege. But the kernel adds 2 to the lock word in a clock's
	 * page each time that it puts the thread on a CPU.
	 */
	struct perf_event_mmap_page *page;
	uint32_t first_lock;
};

/* `slots` are the counters that the plan's usage fields stand for, and that this user may open. */
bool pl_usage_gauge_open(struct pl_usage_gauge *gauge, const struct pl_run *run, pl_slot_set slots,
			 const struct pl_task *task);

/* Raises the figures of a task that has ended. */
void pl_usage_gauge_read(const struct pl_usage_gauge *gauge, const struct pl_run *run,
			 struct pl_task *task);

void pl_usage_gauge_close(struct pl_usage_gauge *gauge);

/* The totals of a run's events at one moment, which `stat` shows with no profile in between. */
#pragma once

#include "profile/profile.h"

/* The `method` of a run that counts whole CPUs, and so has no tasks. */
#define PL_METHOD_OF_CPUS "cpus"

/* For how long an event has been counted. */
struct pl_coverage {
	bool is_lacking;     /* The machine cannot count it, and the run has gone on without it. */
	uint64_t enabled_ns; /* It is summed over the threads or CPUs, or PERFLOOM_UNKNOWN. */
	uint64_t running_ns; /* The part of that time in which it had a counter. */
	uint64_t
		untimed; /* What only the end of the run has added to the total, from accounting. */
};

struct pl_totals {
	uint64_t wall_ns;
	size_t count;
	struct pl_event_record events[PERFLOOM_MAX_EVENTS];
	struct pl_coverage coverage[PERFLOOM_MAX_EVENTS];
	pl_metric_records metrics; /* It borrows those of the options, which outlive the run. */
	bool of_cpus; /* They are of whole CPUs, whose clocks run also while they are idle. */
};

/* Gives a list that borrows the events, and so must be neither grown nor freed. */
static inline pl_event_records pl_totals_events(const struct pl_totals *totals)
{
	return (pl_event_records){ (struct pl_event_record *)totals->events, totals->count };
}

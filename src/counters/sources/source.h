/*
 * A source counts some of the counters of a set. Its totals only rise, and the set works with their
 * differences, so that start and stop need not involve the source at all.
 */
#pragma once

#include "counters/plan.h"

struct pl_source;
struct pl_thread;

/* All but `read` may be NULL. All but `release` are async-signal-safe and keep errno. */
struct pl_source_ops {
	/* Stores a reading in the slot of each of its counters. */
	int (*read)(struct pl_source *source, struct pl_reading *readings);
	/* Stores just the values, sooner. False if it cannot, or they may need scaling by now. */
	bool (*peek)(struct pl_source *source, uint64_t *values);
	/* For a source that takes up hardware counters or sends signals while it is on. */
	int (*arm)(struct pl_source *source, bool on);
	/* Gives the kernel's resources back; free() does the rest. A child has only descriptors. */
	void (*release)(struct pl_source *source, bool forked);
};

struct pl_source {
	const struct pl_source_ops *ops;
	bool partial; /* it has missed some of the target's work */
};

struct pl_target {
	enum perfloom_target kind;
	int id;
	bool inherit;
	bool no_multiplex;
	struct pl_thread *owner; /* the calling thread, if that is the target */
};

/* The calling thread alone, which is the case that has fast paths and overflow. */
static inline bool pl_target_is_self(const struct pl_target *target)
{
	return target->owner && !target->inherit;
}

struct pl_request {
	unsigned int count;
	int signal; /* for the counters that have a period */
	struct pl_wanted {
		const struct pl_counter *counter;
		unsigned int slot;
		uint64_t period;
	} wanted[PL_MAX_COUNTERS];
};

/* Opens a source, on the thread that opens the set. */
typedef int pl_source_opener(const struct pl_target *target, const struct pl_request *request,
			     struct pl_source **source);

pl_source_opener pl_clock_source_open;	  /* the calling thread's CPU time */
pl_source_opener pl_usage_source_open;	  /* its getrusage() */
pl_source_opener pl_proc_source_open;	  /* the accounting of another thread or of a process */
pl_source_opener pl_cpu_busy_source_open; /* the time that a CPU was not idle */
pl_source_opener pl_perf_source_open;	  /* perf events: all of them hardware, or none */
pl_source_opener pl_exact_source_open;	  /* the Valgrind tool */
pl_source_opener pl_timer_source_open;	  /* counts nothing, but signals by the thread's CPU time */

/* In the signals of the timer source, to tell them from those of the program's timers. */
#define PL_TIMER_COOKIE 0x706c6f6d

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
	/* The same on a thread that does not own the set. It changes nothing in the source. */
	int (*read_as_guest)(struct pl_source *source, struct pl_reading *readings);
	/* A faster read, of the values alone. False if it fails, or if they may need scaling. */
	bool (*peek)(struct pl_source *source, uint64_t *values);
	/* Turns a source on or off. Only one that holds hardware counters or signals needs this. */
	int (*arm)(struct pl_source *source, bool on);
	/* Gives back what it holds in the kernel, which in a `forked` child is only descriptors. */
	void (*release)(struct pl_source *source, bool forked);
};

/* The first member of one allocation, so that free() frees the whole source. */
struct pl_source {
	const struct pl_source_ops *ops;
	bool partial; /* It has missed some of the target's work. */
};

struct pl_target {
	enum perfloom_target kind;
	int id;
	bool inherit;
	bool no_multiplex;
	struct pl_thread *owner; /* The thread that opened the set, if it is the target; or NULL. */
};

/* Whether the target is the calling thread alone. Only then are there fast paths and overflow. */
static inline bool pl_target_is_self(const struct pl_target *target)
{
	return target->owner && !target->inherit;
}

/* The counters that a set wants of one source. */
struct pl_request {
	unsigned int count;
	int signal; /* The signal that a counter sends at the end of each of its periods. */
	struct pl_wanted {
		const struct pl_counter *counter;
		unsigned int slot; /* Its index in the plan, and so in the readings. */
		uint64_t period;
	} wanted[PL_MAX_COUNTERS];
};

/* Opens a source, on the thread that opens the set. */
typedef int pl_source_opener(const struct pl_target *target, const struct pl_request *request,
			     struct pl_source **source);

pl_source_opener pl_clock_source_open;	  /* The calling thread's CPU time. */
pl_source_opener pl_usage_source_open;	  /* The calling thread's usage, from getrusage(). */
pl_source_opener pl_proc_source_open;	  /* The usage of any thread or process, from /proc. */
pl_source_opener pl_cpu_busy_source_open; /* The time that a CPU was not idle. */
pl_source_opener pl_perf_source_open;	  /* Perf events. All of them are hardware, or none is. */
pl_source_opener pl_exact_source_open;	  /* The counts of the Valgrind tool. */
pl_source_opener pl_timer_source_open;	  /* A ticker that signals by the thread's CPU time. */

/* The timer source's signals carry this, which tells them from those of the program's timers. */
#define PL_TIMER_COOKIE 0x706c6f6d

/*
 * What the threads agent keeps for a thread. Records are used again and never freed, so that a walk
 * over all of them needs no lock, and so that a new thread need not call the allocator.
 */
#pragma once

#include <threads.h>

#include "channel/door.h"
#include "channel/layout.h"

/* A thread's CPU time as the kernel's tick has accounted it, to the mode that it interrupted. */
struct pl_tick_times {
	uint64_t user_ns, kernel_ns;
};

struct pl_watched {
	struct pl_watched *next, *next_free;
	struct pl_thread_start {
		void *(*posix_routine)(void *);
		thrd_start_t c11_routine;
		void *argument;
		size_t stack_size;
	} start;
	unsigned int generation;
	pid_t own_tid;	   /* 0 unless a thread has this record, and knows its `ids` */
	struct pl_ids ids; /* all zeros if the collector could not be asked */

	/* The rest is the sampler's. */
	uintptr_t stack_low, stack_high; /* a part of the stack that is safe to read upwards */
	char *signal_stack;
	struct pl_substitute *substitutes;
	int timer;			     /* the kernel's id plus 1; 0 if there is none */
	void *events[PL_MOST_SAMPLE_EVENTS]; /* the mapped page of each */
	bool has_first_period;	    /* Its event still has the short period that it began with. */
	uint64_t due_ns;	    /* the CPU time at which its period ends */
	uint64_t nr_merged;	    /* signals that came during its last sample */
	uint64_t skipped_periods;   /* since its last sample, as the queue was full */
	struct pl_tick_times times; /* at its last sample */
};

extern struct pl_watched *pl_all_watched PL_HIDDEN;

/* NULL in a thread that the agent has not seen start, or has seen end. */
extern PL_TLS struct pl_watched *pl_watched PL_HIDDEN;

#define pl_for_each_watched(thread)                                                             \
	for (struct pl_watched * (thread) = __atomic_load_n(&pl_all_watched, __ATOMIC_ACQUIRE); \
	     (thread); (thread) = (thread)->next)

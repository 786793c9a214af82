/*
 * A follower finds out which processes and threads a run has, and what each has counted. It puts
 * that into the run's tree, whose observer then cannot tell one way of following from another.
 */
#pragma once

#include "collect/run.h"

struct pl_follower;

struct pl_follower_ops {
	/* Takes in what has happened up to a time that was taken before the call. */
	int (*drain)(struct pl_follower *follower, uint64_t until_ns);
	/* Comes once, when the run has ended. The command is still in /proc. */
	int (*stop)(struct pl_follower *follower);
	/* Works out all figures and the totals as of now, and adds its notes. */
	int (*settle)(struct pl_follower *follower);
	void (*destroy)(struct pl_follower *follower);
	/* Comes while the command's process waits before its exec. It may be NULL. */
	int (*launch)(struct pl_follower *follower, struct pl_task *task);
};

struct pl_follower {
	const struct pl_follower_ops *ops;
	struct pl_run *run;
};

/* The run would be served better with `spares_rings` among its options. There is no message. */
#define PL_LACKS_RINGS (-ENOBUFS)

/* Each makes ready for the command's start, or attaches. Destroy the follower also on failure. */
int pl_follow_by_perf(struct pl_run *run, struct pl_follower **follower);
int pl_follow_by_usage(struct pl_run *run, struct pl_follower **follower);

/* Events that the perf follower is to open on every thread. */
struct pl_perf_sampler {
	struct pl_counter counters[2];
	size_t nr_counters;
	bool needs_switches; /* so that the observer hears of each */
	bool stands_by;	     /* It is wanted only for the threads that have no agent. */
	bool has_substitute; /* The signal sampler could take its place. */
	/* Makes one of those events a sampler for a ring of this size. */
	void (*configure)(struct pl_perf_sampler *sampler, size_t index, size_t ring_size,
			  struct perf_event_attr *attr);
	/* Takes a record from the ring of those events. */
	int (*visit)(struct pl_perf_sampler *sampler, const struct perf_event_header *record,
		     uint64_t time_ns);

	/* The follower keeps these up to date. */
	PL_VEC(int) fds; /* of the events that a command inherits */
	uint64_t nr_lost;
	bool has_lost; /* maybe more than it could count */
};

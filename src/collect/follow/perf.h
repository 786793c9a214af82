/*
 * Following a process tree with perf_event.
 *
 * Events are opened on anchors, and every thread that descends from an anchor inherits a copy. As a
 * thread exits, the kernel writes each copy's count to a ring. For a command the anchor is this
 * thread, whose own events stay off: the command's first thread then has copies like all others.
 * For a running process, each of its threads is an anchor.
 *
 * Where the kernel writes no such counts, the threads are traced instead. Switch records give their
 * CPU time and switches, and samples say whose the other events are: every one of a software event,
 * and a thousand a second of a hardware event.
 */
#pragma once

#include "collect/follow/follower.h"

/*
 * One part of one counter, on one anchor and one CPU: the kernel gives no ring to an inherited
 * event that follows its task across CPUs. Threads write to the ring of a tap from any CPU, which
 * is safe only because the kernel holds the lock of that one event meanwhile.
 */
struct pl_tap {
	int fd;
	size_t anchor;
	unsigned int slot;
	struct pl_ring *ring; /* its own; NULL if traced */
};

/* The data of a ring of this follower: whose counts its records hold. */
struct pl_ring_source {
	struct pl_perf_follower *self;
	size_t anchor; /* of a tap's ring; 0 for a CPU's */
	unsigned int slot;
};

/* What this follower keeps in the `extra` of a task. */
struct pl_perf_task {
	size_t anchor; /* counted from 1; 0 while unknown */
	uint64_t switches;
	uint64_t on_cpu_ns;
	uint64_t on_cpu_since;
	struct pl_usage usage; /* as /proc showed it at the last checkpoint, if `has_usage` */
	bool has_usage;
	struct {
		struct pl_reading sum;
		unsigned int parts; /* that have arrived */
		uint64_t sampled;
	} counts[];
};

/* The kinds of ring that each CPU has. Samples have one for each counter. */
enum {
	PL_RING_TASKS,
	PL_RING_SWITCHES,
	PL_RING_STACKS,
	PL_RING_SAMPLES
};

struct pl_cpu_ring {
	int fd;
	struct pl_ring *ring;
};

struct pl_perf_follower {
	struct pl_follower follower;
	int switch_slot; /* the counter that is worked out from switch records, or -1 */
	unsigned int nr_parts[PL_MAX_COUNTERS]; /* that a thread reports for each counter */
	bool was_throttled[PL_MAX_COUNTERS]; /* The kernel has paused a tap for sampling too fast.
					      */
	bool traced;
	size_t nr_running_threads; /* that there were to attach to */
	size_t nr_anchors;
	size_t nr_cpus;
	size_t ring_size;
	bool missed_threads; /* while attaching */
	PL_VEC(int) fds;     /* all of them */
	PL_VEC(struct pl_tap) taps;
	size_t nr_kinds;
	struct pl_cpu_ring *cpu_rings; /* all kinds of the first CPU, then of the next */
	PL_VEC(struct pl_ring_source *) sources;
};

static inline struct pl_perf_follower *pl_perf_follower(struct pl_follower *follower)
{
	return container_of(follower, struct pl_perf_follower, follower);
}

/* A tap counts as enabled whichever CPU its thread is on, so that time must not be summed. */
static inline void pl_add_part(struct pl_reading *sum, struct pl_reading part)
{
	sum->value += part.value;
	sum->running += part.running;
}

/* Applies a record to the tree. */
pl_record_visitor pl_perf_apply;

int pl_perf_settle(struct pl_follower *follower);

/* The last step of that. */
void pl_perf_check(struct pl_perf_follower *self);

bool pl_kernel_reports_exits(void);

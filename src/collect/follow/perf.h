/*
 * Following a process tree with perf_event, at a cost that does not grow with the machine.
 *
 * The totals come from one event for each counter, which every thread inherits. The kernel gives no
 * ring to such an event, so it says nothing about single threads. Their rows come from elsewhere:
 *
 * - The agent reports each thread that it reaches, with its usage (usage.h).
 * - A gauge counts a thread's other events (gauges.h), and a usage gauge keeps the usage of one
 * that no agent may report (usage_gauge.h).
 * - A tap writes records: of births, execs and ends, of switches, and samples.
 *
 * A thread's tap hears that thread alone. It wakes us for each child, which then gets its own. A
 * CPU's tap is inherited, and so misses no thread on that CPU, however short. But each costs every
 * thread some time. So they serve only the kernel's sampler, and programs without the agent on a
 * few CPUs, and only on the CPUs that the job may use. A thread that gets others gets its own tap.
 */
#pragma once

#include "collect/follow/gauges.h"
#include "collect/follow/usage.h"
#include "collect/follow/usage_gauge.h"

/* A job with no more CPUs than this is cheap to trace. */
#define PL_FEW_CPUS 16

/* The one error of opening a tap that is worth another try, with smaller rings. */
#define PL_OVER_LOCK_LIMIT (-EDQUOT)

/* The kinds of ring that a tap may have. Counts have one for each counter. */
enum {
	PL_RING_TASKS,
	PL_RING_SWITCHES,
	PL_RING_STACKS,
	PL_RING_COUNTS /* a sample for each occurrence of a software event */
};

#define PL_MOST_RING_KINDS (PL_RING_COUNTS + PL_MAX_COUNTERS)

typedef PL_VEC(int) pl_fd_list;

struct pl_tap {
	struct pl_perf_follower *self;
	int cpu;	/* -1 for a thread's */
	pl_fd_list fds; /* of a thread's; the follower has those of all CPUs */
	/* By kind. Each is the data of its ring. */
	struct pl_tap_ring {
		struct pl_tap *tap;
		struct pl_ring *ring; /* NULL if the tap has none of this kind */
		int fd;
	} rings[];
};

struct pl_ring_losses {
	uint64_t count;
	bool any; /* The kernel tells the count only with the next record. */
};

/* What this follower keeps in the `extra` of a task. */
struct pl_perf_task {
	struct pl_sightings sightings;
	struct pl_tap *tap;
	uint64_t tapped_ns; /* From this time on, the taps of CPUs say nothing new about it. */
	uint64_t gone_ns;   /* when it was first missed, with no record of its end */
	bool has_gauges;    /* as far as they could be opened */
	bool had_agent;	    /* in the last round */
	struct pl_usage_gauge usage_gauge;

	/* What the taps of CPUs have told. */
	pl_slot_set traced_slots; /* whose figures rest on that */
	uint64_t switches;
	uint64_t on_cpu_ns;
	uint64_t on_cpu_since;
	uint64_t counts[];
};

struct pl_perf_follower {
	struct pl_follower follower;
	bool has_agent;
	bool is_traced; /* The taps of CPUs tell the switches and software events of each thread. */

	pl_slot_set total_slots, usage_slots, gauge_slots;
	pl_open_counters totals;
	uint64_t counted_ns; /* the CPU time that those have seen */
	struct pl_gauges *gauges;
	struct pl_usage_watch watch;

	pl_cpu_list cpus; /* that the job may use at its start */
	bool may_escape;  /* The machine has others. */
	PL_VEC(struct pl_tap *) cpu_taps;
	pl_fd_list cpu_fds;
	unsigned int shrinkage; /* how often their rings had to be halved */
	struct pl_ring_losses closed_losses[PL_MOST_RING_KINDS];

	PL_VEC(struct pl_task *) live; /* the tasks that may hold something to close */
	size_t nr_met;		       /* of the tree's tasks */
	size_t nr_usage_gauges;
	uint64_t next_affinity_check_ns;
	uint64_t last_exec_ns; /* when one was last heard of, with no agent */
	uint64_t nr_untapped;  /* threads that needed a tap, for which the limits had no room */
	bool missed_threads;   /* while attaching */
};

static inline struct pl_perf_follower *pl_perf_follower(struct pl_follower *follower)
{
	return container_of(follower, struct pl_perf_follower, follower);
}

static inline struct pl_perf_task *pl_perf_task(const struct pl_task *task)
{
	return task->extra;
}

/* These give -errno, and set no message. */

/* Makes the taps of `cpus`, with no events yet. */
int pl_create_cpu_taps(struct pl_perf_follower *self);
void pl_destroy_cpu_taps(struct pl_perf_follower *self);

/* Opens their events on a thread, for it and its descendants. For 0, those of a command to come. */
int pl_open_cpu_taps(struct pl_perf_follower *self, pid_t tid);

/* Closes all but the first `count` of those events. */
void pl_close_cpu_taps(struct pl_perf_follower *self, size_t count);

/* The locked memory that they need, and the size of one ring of samples. */
size_t pl_cpu_taps_bytes(const struct pl_perf_follower *self);
size_t pl_cpu_stack_ring_size(const struct pl_perf_follower *self);

int pl_open_thread_tap(struct pl_perf_follower *self, struct pl_task *task, bool from_exec);
void pl_close_thread_tap(struct pl_perf_follower *self, struct pl_task *task);

/* Whether the taps of CPUs have rings of a kind. */
bool pl_cpu_taps_have(const struct pl_perf_follower *self, size_t kind);

struct pl_ring_losses pl_tap_losses(const struct pl_perf_follower *self, size_t kind);

/* Opens the totals and the taps of CPUs on a thread, as pl_open_cpu_taps() does. */
int pl_perf_open_inherited(struct pl_perf_follower *self, pid_t tid);

/* Does so on each thread of the processes that the options name. `culprit` is that of an error. */
int pl_perf_attach(struct pl_perf_follower *self, pid_t *culprit);

/* Applies a record to the tree. */
pl_record_visitor pl_perf_apply;

/*
 * Gives new threads the taps and gauges that they need, and closes those of ended ones. The time is
 * that of the drain, or 0 for a command that waits before its exec.
 */
int pl_perf_tend(struct pl_perf_follower *self, uint64_t until_ns);

/* Sets the figures that the taps of CPUs give for a task that has ended. */
void pl_perf_read_trace(const struct pl_perf_follower *self, struct pl_task *task,
			pl_slot_set slots);

int pl_perf_settle(struct pl_follower *follower);

/* The last step of that. */
void pl_perf_check(struct pl_perf_follower *self);

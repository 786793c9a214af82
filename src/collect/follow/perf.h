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

#include "collect/ring.h"
#include "collect/run.h"

/*
 * One part of one counter, on one anchor and one CPU: the kernel gives no ring to an inherited
 * event that follows its task across CPUs.
 */
struct pl_tap {
	int fd;
	size_t anchor;
	unsigned int slot;
	/*
	 * A ring to itself, unless traced. Threads write here from any CPU, which is safe only
	 * because the kernel holds the lock of this one event meanwhile.
	 */
	struct pl_ring ring;
};

/* A record, cut down to what we use. */
struct pl_happening {
	uint64_t time_ns;
	uint32_t order; /* of arrival, for equal times */
	uint16_t type;
	uint16_t misc;
	pid_t pid, tid;
	union {
		struct {
			pid_t ppid, ptid;
		};
		char name[PL_COMM_SIZE];
		struct pl_mapping *mapping; /* allocated */
		struct {
			size_t anchor;
			unsigned int slot;
			struct pl_reading reading;
		};
	};
};

/* The `extra` of a task. */
struct pl_perf_task {
	size_t anchor; /* counted from 1; 0 while unknown */
	uint64_t switches;
	uint64_t on_cpu_ns;
	uint64_t on_cpu_since;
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
	struct pl_ring ring;
};

struct pl_perf_follower {
	struct pl_follower follower;
	int switch_slot; /* the counter that is worked out from switch records, or -1 */
	int clock_slot;	 /* a counter that always runs, and so tells how long others should have */
	unsigned int nr_parts[PL_MAX_COUNTERS]; /* that a thread reports for each counter */
	bool traced;
	size_t nr_anchors;
	size_t nr_cpus;
	size_t ring_size;
	bool missed_threads; /* while attaching */
	PL_VEC(int) fds;     /* all of them */
	PL_VEC(struct pl_tap) taps;
	size_t nr_kinds;
	struct pl_cpu_ring *cpu_rings; /* all kinds of the first CPU, then of the next */
	PL_VEC(struct pl_happening) pending;
	uint32_t arrivals;
};

static inline struct pl_perf_follower *pl_perf_follower(struct pl_follower *follower)
{
	return container_of(follower, struct pl_perf_follower, follower);
}

/* A tap is enabled whichever CPU its thread is on, so only these two add up. */
static inline void pl_add_part(struct pl_reading *sum, struct pl_reading part)
{
	sum->value += part.value;
	sum->running += part.running;
}

/* Reads the rings, and applies to the tree all that happened up to `until_ns`. */
int pl_perf_replay(struct pl_perf_follower *self, uint64_t until_ns);

int pl_perf_finish(struct pl_follower *follower);

bool pl_kernel_reports_exits(void);

/* Makes an event a sampler of stacks. Gives the size of its longest record. */
size_t pl_perf_stacks_attr(const struct pl_run *run, size_t ring_size,
			   struct perf_event_attr *attr);

/* Unwinds the samples up to `until_ns`, if the run takes any. */
int pl_perf_take_stacks(struct pl_perf_follower *self, uint64_t until_ns);

/* From the body of a PERF_RECORD_MMAP2; for the caller to free. NULL on failure. */
struct pl_mapping *pl_perf_decode_mapping(const void *body, size_t size);

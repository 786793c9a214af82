/*
 * The channel: shared memory through which measured programs write to the collector.
 *
 * It is a sealed memfd that the collector holds. A program finds it through PERFLOOM_CHANNEL,
 * "PID:FD:INODE:DOOR:NETWORK", opens /proc/PID/fd/FD, maps it and closes the descriptor. So it
 * needs no inherited descriptor, only its own user can open it, and it goes away with its last
 * user. Where that fails, the program asks at the door; see door.h.
 *
 * The first page holds the header. The rest is the arena, of which processes take whole pages.
 * Records there refer to each other by their offset in the file, with 0 for none. The Valgrind tool
 * includes this file too, so it needs nothing of libc.
 */
#pragma once

#include <stdint.h>

#define PL_CHANNEL_VARIABLE "PERFLOOM_CHANNEL"
#define PL_ADDRESS_SIZE 96

/* The last byte is the version of this layout. Writer and reader have to agree on it. */
#define PL_CHANNEL_MAGIC 0x706c6f6f6d636805ULL

/* The least that a process takes of the arena. It is a multiple of every page size. */
#define PL_ARENA_GRAIN (64ULL << 10)

/* Where the collector has put a queue. The offset is 0 if it wants none. */
struct pl_queue_place {
	uint64_t offset;
	uint64_t nr_slots;
	uint64_t slot_size;
};

#define PL_MOST_SAMPLE_EVENTS 4

/* The groups of system calls that the threads agent makes, and that a seccomp filter may forbid. */
enum pl_agent_need {
	PL_NEEDS_SIGNALS = 1,	   /* to take samples */
	PL_NEEDS_TIMERS = 2,	   /* to start sampling a thread */
	PL_NEEDS_USAGE = 4,	   /* to report a thread's start and end */
	PL_NEEDS_FILES = 8,	   /* to read /proc */
	PL_NEEDS_PEEKS = 16,	   /* to copy a stack whose bounds it does not know */
	PL_NEEDS_EVENTS = 32,	   /* to open perf events */
	PL_NEEDS_PROBES = 64,	   /* to find out whether a page of Python's can be read */
	PL_NEEDS_LAST_WORDS = 128, /* to let a crash go on after it has taken the stack */
	PL_NEEDS_FUTEXES = 256,	   /* to wait at the turnstile */
};

#define PL_TURNSTILE_SLOTS 512

/* See turnstile.h. */
struct pl_turnstile {
	uint32_t served; /* the kinds of request that the collector answers */
	uint32_t bell;
	uint32_t is_stuck; /* A thread has waited in vain. No other waits until the next answer. */
	uint32_t slots[PL_TURNSTILE_SLOTS];
};

struct pl_channel_header {
	uint64_t magic;
	uint64_t size;	   /* of the file */
	uint64_t used;	   /* the end of the arena */
	uint64_t unshared; /* how often a process had to use private memory instead */

	/* Each of these leads to the newest record of a list. */
	uint64_t images;
	uint64_t dispatches;
	uint64_t notes;
	uint64_t exact;
	uint64_t sightings;

	uint64_t launches_dropped;
	uint64_t gpu_capture;	 /* an enum pl_gpu_capture */
	uint64_t timeline;	 /* Not 0 if each call of a region is to be kept as a span. */
	uint64_t spans_left;	 /* How many more spans all processes together may keep. */
	uint64_t most_intervals; /* The size limit of a thread's log of intervals; 0 for no log. */

	struct pl_queue_place reports;
	struct pl_queue_place samples;
	uint64_t sample_period_ns; /* 0 if samples are not taken by CPU time */
	/*
	 * The perf events that are to signal each thread: each a struct perf_event_attr, or zeros.
	 */
	uint64_t sample_events[PL_MOST_SAMPLE_EVENTS][32];

	uint64_t pid_namespace; /* the collector's */
	struct {
		uint32_t own_filters;	/* how many seccomp filters the collector is under */
		uint32_t known_filters; /* the most that a process has whose agent has read them all
					 */
		uint32_t forbidden;	/* what any of those forbids, as enum pl_agent_need */
		uint32_t given_up;	/* what an agent has had to do without, for any filter */
	} sandbox;
	struct pl_turnstile turnstile;

	uint64_t wants_launch_stacks;
	uint64_t launch_stacks; /* the offset of a struct pl_launch_stacks, or 0 */

	struct pl_queue_place arguments;

	/* All processes under 'record --exact' share one limit of stacks; see exact/tallies.c. */
	struct pl_exact_stacks {
		uint64_t nr_tallies;
		uint32_t is_thinned, has_folded;
	} exact_stacks;
	uint32_t exact_wishes; /* The counters that sets of other threads need of all processes. */
};

_Static_assert(sizeof(struct pl_channel_header) <= 4096, "the header fits the first page");

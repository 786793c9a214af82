/*
 * The channel: shared memory through which measured programs write to the collector.
 *
 * It is a sealed memfd that the collector holds. A program finds it through PERFLOOM_CHANNEL,
 * "PID:FD:INODE", opens /proc/PID/fd/FD, maps it and closes the descriptor. So it needs no
 * inherited descriptor, only its own user can open it, and it goes away with its last user.
 *
 * The first page holds the header. The rest is the arena, of which processes take whole pages.
 * Records there refer to each other by their offset in the file, with 0 for none. The Valgrind tool
 * includes this file too, so it needs nothing of libc.
 */
#pragma once

#include <stdint.h>

#define PL_CHANNEL_VARIABLE "PERFLOOM_CHANNEL"
#define PL_ADDRESS_SIZE 64

/* The last byte is the version of this layout. Writer and reader have to agree on it. */
#define PL_CHANNEL_MAGIC 0x706c6f6f6d636802ULL

/* The least that a process takes of the arena. It is a multiple of every page size. */
#define PL_ARENA_GRAIN (64ULL << 10)

/* Where the collector has put a queue. The offset is 0 if it wants none. */
struct pl_queue_place {
	uint64_t offset;
	uint64_t nr_slots;
	uint64_t slot_size;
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

	uint64_t launches_dropped;
	uint64_t timeline;	 /* Not 0 if each call of a region is to be kept as a span. */
	uint64_t spans_left;	 /* How many more spans all processes together may keep. */
	uint64_t most_intervals; /* The size limit of a thread's log of intervals; 0 for no log. */

	struct pl_queue_place reports;
	struct pl_queue_place samples;
	uint64_t sample_period;
	char sample_event[256];
};

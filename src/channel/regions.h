/*
 * How regions lie in the channel's arena. Each record has one writer, and the pointers in records
 * mean something to that writer alone. Times are in ticks, unless their name says otherwise.
 */
#pragma once

#include <perfloom.h>

#include "base/clock.h"

#define PL_IMAGE_MAGIC 0x67616d69
#define PL_TRACK_MAGIC 0x6b617274

/*
 * A sum over the calls of a region. A begin stores `base`, the total less the reading, and an end
 * stores `total`, the base plus the reading. Neither changes what it reads, so a kill at any
 * instant leaves the right value.
 */
struct pl_meter {
	uint64_t total;
	uint64_t base;
};

/* A region at one place in one thread's tree. Its name follows, and then a meter for each event. */
struct pl_node {
	uint64_t hash;
	struct pl_node *up;
	uint64_t offset;
	uint64_t parent; /* 0 for the root, which stands for the thread */
	uint64_t calls;
	struct pl_meter wall;
	uint64_t shortest; /* of the calls that have ended; UINT64_MAX before the first */
	uint64_t longest;
	/*
	 * How long the thread was off its CPU while this was the innermost region. CPU time is wall
	 * time less this, so that the marks round a short interval need not read the CPU clock.
	 */
	int64_t idle;
	uint64_t next; /* in the thread; always a higher offset */
	struct pl_span *span;
	uint32_t left_open; /* calls that the end of a thread has ended */
	uint16_t depth;
	uint16_t length : 13;
	uint16_t joined : 1;   /* The thread has been in it as one of an OpenMP team. */
	uint16_t cut : 1;      /* The name was longer. */
	uint16_t detached : 1; /* A range that nests in nothing, and so has wall time only. */
	char name[];
};

static inline size_t pl_node_size(size_t name_length, size_t nr_events)
{
	return sizeof(struct pl_node) + (name_length / 8 + 1) * 8 +
	       nr_events * sizeof(struct pl_meter);
}

/* One call, on the timeline. */
struct pl_span {
	uint64_t node;
	uint64_t begin;
	uint64_t end; /* 0 while it is open */
};

struct pl_span_block {
	uint64_t next;
	uint64_t count;
	struct pl_span spans[];
};

/*
 * The time between two marks of a thread is an interval. It is long if it lasts more than this.
 * Neither a sample nor a context switch fits into less, so only long intervals need any work.
 */
#define PL_LONG_INTERVAL_NS 600

/*
 * The kernel's samples cannot tell a thread's region, so the thread logs its long intervals. A
 * sample lies in the first that ends after it, or else in the region that is open now.
 */
struct pl_interval_log {
	uint64_t size;	   /* a power of two; interval number N is at N modulo this */
	uint64_t outgrown; /* the offset of the log before this one, or 0 */
	struct pl_logged_interval {
		uint64_t end;
		uint64_t node;
	} items[];
};

enum pl_mishap {
	PL_TOO_DEEP,
	PL_NO_ROOM,
	PL_NAME_CUT,
	PL_BAD_END,
	PL_SPAN_DROPPED,
	PL_NR_MISHAPS,
};

#define PL_TOP_LEAVING 1 /* A flag in `top`: the last mark was an end. */
#define PL_NOT_COUNTED 0xff

/* The regions of one thread. */
struct pl_track {
	uint64_t top;	 /* the innermost open node, or the root */
	uint64_t marked; /* the time of the last mark */
	/* The thread's CPU clock at the time up to which its idle time is in the nodes. */
	struct pl_instant cpu_clock;
	uint32_t magic;
	int32_t tid;
	uint32_t earlier_threads; /* that have had this track, and whose counts are in it */
	int32_t outer_tid;	  /* as the collector has it, which differs in a pid namespace */
	uint64_t next;		  /* in the image; always a higher offset */
	uint64_t root;
	uint64_t spans;
	uint64_t began_ns;
	uint64_t unrecorded; /* open regions inside `top` that are past a limit */
	struct {
		uint64_t log; /* A larger one replaces it when it is full, up to a limit. */
		uint64_t nr_written;
		uint64_t nr_spent; /* The collector writes here how many it no longer needs. */
	} intervals;
	uint64_t mishaps[PL_NR_MISHAPS];
	uint8_t qualities[PERFLOOM_MAX_EVENTS]; /* enum perfloom_quality, or PL_NOT_COUNTED */
};

static inline uint64_t pl_top_node(uint64_t top)
{
	return top & ~(uint64_t)PL_TOP_LEAVING;
}

#define PL_IMAGE_NAME_SIZE 254

struct pl_image_event {
	char name[PL_IMAGE_NAME_SIZE];
	uint8_t is_time;
	uint8_t user_only;
};

/* An image is a process from its fork or exec to its end or next exec. */
struct pl_image {
	uint32_t magic;
	int32_t pid;
	uint64_t next; /* in the channel, the newest first */
	uint64_t tracks;
	struct pl_instant origin;
	int32_t outer_pid;
	uint8_t ticks_from_cpu;
	uint8_t exited; /* by exit(), and not by a signal, _exit() or exec */
	uint8_t nr_events;
	char trouble[297]; /* why an event that was asked for is missing */
	struct pl_image_event events[];
};

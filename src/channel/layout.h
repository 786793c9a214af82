/*
 * The channel: shared memory through which measured programs write to the collector.
 *
 * It is a sealed memfd that the collector holds. A program finds it through PERFLOOM_CHANNEL,
 * "PID:FD:INODE", opens /proc/PID/fd/FD, maps it and closes the descriptor. So it needs no
 * inherited descriptor, only its own user can open it, and it goes away with its last user.
 */
#pragma once

#include "base/usage.h"
#include "channel/header.h"

#define PL_CHANNEL_VARIABLE "PERFLOOM_CHANNEL"
#define PL_ADDRESS_SIZE 64

/* The last byte is the version of this layout. Writer and reader have to agree on it. */
#define PL_CHANNEL_MAGIC 0x706c6f6f6d636801ULL

#define PL_QUEUE_SLOTS 32768

enum pl_task_report_kind {
	PL_REPORT_EXEC = 1, /* a program has been loaded, with this as its only thread */
	PL_REPORT_FORK,	    /* the first thread of a new process */
	PL_REPORT_START,    /* a new thread */
	PL_REPORT_END,	    /* a thread's last figures */
	PL_REPORT_EXIT,	    /* a process's last figures, with those of its ended threads */
};

struct pl_task_report {
	uint32_t kind;
	int32_t pid;
	int32_t ppid;
	int32_t tid;
	uint64_t time_ns; /* CLOCK_MONOTONIC */
	char name[PL_COMM_SIZE];
	struct pl_usage usage;
};

enum pl_slot_state {
	PL_SLOT_FREE,
	PL_SLOT_WRITING,
	PL_SLOT_READY,
};

/*
 * The queue has no order and no tail: a writer takes the next free slot, and the reader empties
 * all that are ready. A writer that is killed half way thus costs one slot, and blocks nobody.
 */
struct pl_channel {
	struct pl_channel_header header;
	uint64_t tickets; /* slots tried so far */
	uint64_t dropped;
	uint8_t states[PL_QUEUE_SLOTS];
	struct pl_task_report slots[PL_QUEUE_SLOTS];
};

/* The arena follows. Processes take extents of it in multiples of the largest page size. */
#define PL_ARENA_GRAIN (64ULL << 10)
#define PL_ARENA_START ((sizeof(struct pl_channel) / PL_ARENA_GRAIN + 1) * PL_ARENA_GRAIN)

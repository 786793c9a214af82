/*
 * How the Valgrind tool's counts lie in the channel's arena. Each image of a process has records of
 * its own. They refer to each other by ids, which count from 1 for each kind, with 0 for none.
 */
#pragma once

#include "base/exact.h"

#define PL_EXACT_MAGIC 0x74637865
#define PL_EXACT_PAGE_SIZE (64 << 10)

/* All but the first are for 'record' alone. Only threads and tallies change once they are there. */
enum pl_exact_kind {
	PL_EXACT_THREADS,
	PL_EXACT_FILES,
	PL_EXACT_EFFECTS,
	PL_EXACT_CODE,
	PL_EXACT_CALLS,
	PL_EXACT_OWNERS,
	PL_EXACT_TALLIES,
	PL_NR_EXACT_KINDS
};

/* The head of a page of records. All are of one kind, and of one image. */
struct pl_exact_page {
	uint32_t magic;
	int32_t pid;
	uint64_t next; /* in the channel, the newest first */
	uint32_t kind;
	uint32_t count;	   /* It grows after a record has been filled in. */
	uint64_t image_ns; /* when the image began */
	uint64_t first_id;
	char command[16];
};

#define PL_EXACT_PAGE_ROOM (PL_EXACT_PAGE_SIZE - sizeof(struct pl_exact_page))

/* A thread's counts. The tool stores them at each of its pauses, about every millisecond. */
struct pl_exact_thread {
	int32_t tid;
	uint32_t running;
	uint64_t began_ns;
	uint64_t counts[PL_NR_EXACT];
	uint32_t nr_stores;
	uint32_t nr_gaps; /* how often it has run without a counter of the header's exact_wishes */
	/* Which thread has started it, and when. Both are 0 for the first thread of an exec. */
	int32_t creator;
	uint64_t born_ns;
};

struct pl_exact_file {
	uint64_t inode;
	uint64_t modified_ns; /* 0 if the path no longer led to the file */
	char path[4096];
};

/* The counters below this can be known from an instruction's code. */
#define PL_NR_EXACT_EFFECTS PL_SIMULATED_FETCH_MISSES

/* What one run of an instruction counts as. Instructions that are alike share a record. */
struct pl_exact_effects {
	uint16_t counts[PL_NR_EXACT_EFFECTS];
};

/* An instruction. */
struct pl_exact_code {
	uint32_t file;
	uint32_t effects;
	uint64_t offset; /* in the file */
};

/* A call stack: the instruction that has made the innermost call, on top of the stack before it. */
struct pl_exact_call {
	uint32_t parent; /* always a lower id */
	uint32_t code;
};

/* A thread in a region. */
struct pl_exact_owner {
	int32_t tid;
	uint64_t began_ns; /* of the thread */
	uint64_t region;   /* the offset of a struct pl_node, or 0 */
};

/* In place of a counter: how often the instructions have run, each time with their effects. */
#define PL_EXACT_RUNS PL_NR_EXACT

/*
 * What some instructions with consecutive ids have counted, for one owner under one call stack.
 * With a length of 0, it is the total of the function that starts at `code`, with all that it has
 * called.
 */
struct pl_exact_tally {
	uint32_t owner, call, code;
	uint16_t length;
	uint16_t counter;
	uint64_t count;
};

static inline uint32_t pl_exact_record_size(enum pl_exact_kind kind)
{
	static const uint32_t sizes[PL_NR_EXACT_KINDS] = {
		[PL_EXACT_THREADS] = sizeof(struct pl_exact_thread),
		[PL_EXACT_FILES] = sizeof(struct pl_exact_file),
		[PL_EXACT_EFFECTS] = sizeof(struct pl_exact_effects),
		[PL_EXACT_CODE] = sizeof(struct pl_exact_code),
		[PL_EXACT_CALLS] = sizeof(struct pl_exact_call),
		[PL_EXACT_OWNERS] = sizeof(struct pl_exact_owner),
		[PL_EXACT_TALLIES] = sizeof(struct pl_exact_tally),
	};

	return sizes[kind];
}

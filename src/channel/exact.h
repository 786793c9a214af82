/* How the Valgrind tool's counts lie in the channel's arena. */
#pragma once

#include "base/exact.h"

#define PL_EXACT_MAGIC 0x74637865
#define PL_EXACT_PAGE_SIZE (64 << 10)

enum pl_exact_kind {
	PL_EXACT_THREADS = 1,
	PL_EXACT_BLOCKS,
	PL_EXACT_FILES
};

/* The head of a page of records. All are of one kind, and of one image of a process. */
struct pl_exact_page {
	uint32_t magic;
	int32_t pid;
	uint64_t next; /* in the channel, the newest first */
	uint32_t kind;
	uint32_t count;
	uint64_t began_ns;
	char command[16];
};

/* A thread's counts. The tool stores them at each of its pauses, about every millisecond. */
struct pl_exact_thread {
	int32_t tid; /* 0 until it first runs */
	uint32_t running;
	uint64_t began_ns;
	uint64_t counts[PL_NR_EXACT];
};

/* A straight piece of code, and the instructions that it has run in all threads. */
struct pl_exact_block {
	uint64_t file;	 /* the offset of a struct pl_exact_file, or 0 */
	uint64_t offset; /* in that file */
	uint64_t instructions;
};

struct pl_exact_file {
	uint64_t inode;
	char path[1016];
};

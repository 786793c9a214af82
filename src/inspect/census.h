/*
 * Every thread of a tree of processes, as it is now. Nothing is stopped, and nothing gets a signal.
 */
#pragma once

#include "base/names.h"
#include "base/usage.h"
#include "inspect/open_regions.h"
#include "inspect/schedule.h"

struct pl_seen_frame {
	const char *function, *module; /* The module is the last part of a path, or empty. */
	const char *file;	       /* or empty */
	uint32_t line;		       /* or 0 */
	bool inlined, is_python;
};

struct pl_seen_thread {
	pid_t pid, tid;
	long rank; /* -1 if it has none */
	char command[PL_COMM_SIZE], name[PL_COMM_SIZE];
	enum pl_reason reason;
	PL_VEC(struct pl_seen_frame) frames; /* from the outermost in; none if they are unknown */
	pl_open_region_list regions;

	/* The thread that holds the mutex that it waits for, or whose end it waits for; or NULL. */
	const struct pl_seen_thread *awaited;
	bool awaits_end;
	bool is_deadlocked; /* Following `awaited` leads back to it, and none of those has moved. */

	/* The rest is private. */
	pid_t inner_tid;
	uint32_t node;
	struct pl_block_point point;
	uint64_t nr_turns;
};

/* Texts last as it does. */
struct pl_census {
	PL_VEC(struct pl_seen_thread) threads; /* by process, with parents first */
	size_t nr_processes;
	struct pl_names notes; /* on what is missing, and why */
	struct pl_names texts;
};

/* True for one thread of each deadlock. */
bool pl_starts_deadlock(const struct pl_seen_thread *thread);

/* Free it also after a failure. */
int pl_take_census(pid_t pid, struct pl_census *census);
void pl_census_free(struct pl_census *census);

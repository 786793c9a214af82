/* Looking at one thread again and again, and keeping its ledger. */
#pragma once

#include "collect/feeds/waits/ledger.h"
#include "inspect/look.h"

/* What the watches of all threads share. */
struct pl_watcher {
	struct pl_sampling *sampling;
	uint64_t restless_ns; /* when a thread was last found to go in and out of waits */
	uint64_t awake_ns;    /* the sum of what the threads have run or stood in the queue */
	const char *refusal;  /* why we may not look at some thread that is blocked, or NULL */
	struct pl_looker looker;
};

struct pl_watch {
	const struct pl_task *task;
	struct pl_ledger ledger;
	uint64_t
		moved_ns; /* when a look last found that it had moved, or 0 before the first look */
	uint64_t gone_ns; /* when a look first missed it, or 0 */

	/* The rest is private. */
	struct pl_looked_thread thread;
	struct pl_schedule baseline; /* of a thread that is older than its ledger */
	uint64_t program;	     /* the inode of its executable, as of the last look */
	unsigned int nr_retries;     /* that are left to get a better stack for its present stay */
	uint64_t searched_queue_ns;  /* its time in the queue, as of the last search for a yield */
	bool stands;		     /* in the queue, and has not run between the last two looks */
	bool yields;		     /* It has been found in sched_yield(). */
	enum pl_reason last_call;    /* that it was found blocked in */
	uint64_t sp;		     /* at its last wait */
	uint64_t outdated_ns; /* the time of a sample, if it has stood in the queue at a wait since
			       */
};

struct pl_watch pl_watch_of(const struct pl_run *run, const struct pl_task *task);

int pl_watch_look(struct pl_watcher *watcher, struct pl_watch *watch, uint64_t now_ns);

/* For a thread that has ended, or that has lived to the end of the run. Its figures are final. */
int pl_watch_close(struct pl_watcher *watcher, struct pl_watch *watch);

/*
 * Suspending a call of a region, for tasks that take turns on one thread. The Python package uses
 * this, also with the library of another release, so a change here needs a new symbol version.
 */
#pragma once

#include "base/util.h"

#define PL_SUSPEND_VERSION "PERFLOOM_SUSPEND_1"

/* What is known of one call between its stretches. It starts as zeros, and needs no freeing. */
struct pl_call {
	struct pl_node *node;	/* of the last stretch; NULL if that was past a limit */
	struct pl_track *track; /* of that node */
	uint64_t ticks;		/* The length of the stretches so far in that node. */
	bool moved;		/* An earlier stretch ran in another node. */
};

/* How many regions the calling thread has open. */
size_t pl_region_depth(void);

/* Leaves the innermost region, whose call goes on later. Does nothing if none is open. */
void pl_call_suspend(struct pl_call *call);

/*
 * Enters the call's region inside the innermost one, and counts no call. That may be at another
 * place in the tree than before, in another thread, or in a forked child.
 */
void pl_call_resume(const struct pl_call *call);

/* Ends a suspended call. Its stretches count as one, for the region's shortest call. */
void pl_call_finish(const struct pl_call *call);

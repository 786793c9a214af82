/* A look at a thread from outside: whether it is blocked, why, and with which stack. */
#pragma once

#include "inspect/schedule.h"
#include "unwind/memory.h"
#include "unwind/unwind.h"

/* It is large. Set `unwinder`, which has to know the mappings of the processes. */
struct pl_looker {
	struct pl_unwinder *unwinder;
	char stack[PL_MOST_STACK_BYTES];
};

/* What is kept of a thread from one look to the next. Set the ids; the rest starts as zeros. */
struct pl_looked_thread {
	pid_t pid, tid;
	uint32_t sampled_node;		   /* the stack of a recent sample, or 0 */
	bool has_stayed;		   /* The last look found it in the same wait. */
	uint32_t nr_doublings;		   /* of the copy, which it took to get a whole stack */
	uint32_t nr_cut;		   /* stacks so far */
	uint32_t familiar[8], nr_familiar; /* the latest stacks that it has waited with */
};

/*
 * Unwinds a thread that pl_read_block_point() has just found blocked. If it does not stay there for
 * long enough, the stack has only its innermost frame. Gives 0 if there is no memory.
 */
uint32_t pl_unwind_block_point(struct pl_looker *looker, struct pl_looked_thread *thread,
			       const struct pl_block_point *point);

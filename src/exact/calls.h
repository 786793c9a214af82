/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A copy of each thread's call stack. A frame ends when the stack pointer passes its return
 * address, and not at a matching return, so longjmp() and exceptions need nothing of their own.
 */
#pragma once

#include "exact/totals.h"

struct frame {
	uint64_t key;	     /* the hash of the call stack that it stands for */
	Addr sp;	     /* where its return address lies */
	struct piece *last;  /* The latest to run in it. NULL until one has. */
	struct site *site;   /* that has made it */
	struct total *total; /* Of its function, if it is the outermost frame of that; or NULL. */
	Addr floor;	     /* the low end of the alternate signal stack that it is on, or 0 */
	/* These are levels, which count from the base frame's 0. */
	uint32_t caller;      /* One less than its own, unless it has been folded. */
	uint32_t newest;      /* of the innermost frame whose site was not on the stack before */
	uint32_t next_total;  /* of the nearest frame further out that has a total, or 0 */
	uint32_t former_hint; /* of its site */
	uint32_t call;	      /* the id of its record, or 0 while it has none */
	Bool is_signal;
	Bool is_in_stub; /* It has come through a PLT, and has not reached its function yet. */
};

/* The base frame is that of the outermost function, which nothing has called. */
struct call_stack {
	struct frame *base, *top, *end;
	struct totals *totals; /* of the thread that runs on it */
};

void start_call_stack(struct call_stack *stack, struct totals *totals);
void free_call_stack(struct call_stack *stack);

/* The calls that are open go on in the totals of the new owner. */
void change_owner(struct call_stack *stack, struct owner owner);

/* `sp` is the stack pointer after the instruction. */
void follow_call(struct call_stack *stack, Addr sp);
void follow_return(struct call_stack *stack, Addr sp);
void follow_indirect_jump(struct call_stack *stack, Addr sp);

/* Before a piece that starts a function or is a stub. A jump to there may be a tail call. */
void follow_entry(struct call_stack *stack, struct piece *piece, Addr sp);

/* The handler's stack pointer is not known yet. Call settle_signal() with it before all else. */
void follow_signal(struct call_stack *stack, Addr interrupted, Addr sp, Addr floor);
void settle_signal(struct call_stack *stack, Addr sp);
void follow_signal_return(struct call_stack *stack);

/*
 * From now on, a round of a recursion that brings no new site gets no frames of its own. Stacks
 * then keep all of their functions, lines and calls, and so the sums for those stay exact.
 */
void fold_recursion(void);

/* Gives the id of the record for the whole stack, or 0 if it is empty. */
uint32_t record_call_stack(struct call_stack *stack);

/* In a forked child: forgets all ids, since those records are the parent's. */
void forget_call_records(struct call_stack *stack);

/*
 * Each thread's record of the regions that Python has opened. The library's stack is strictly last
 * in, first out. Generators and tasks are not, so this record tells what to suspend and resume.
 *
 * Functions that return int give 0, or -1 with a Python exception.
 */
#pragma once

#include <Python.h>

#include "base/vec.h"
#include "regions/suspend.h"

/* The start of every object that can be entered: a region, or a flow. */
struct scope {
	PyObject base;
	const char *name; /* NULL for a flow */
	/* Exits that came from another thread or task than the entry. Its own acts on them. */
	long stray_exits;
};

struct entry {
	struct scope *scope; /* A strong reference, or NULL for a suspended region of C code. */
	size_t depth;	     /* of the library's stack, with this entry */
	bool has_call;	     /* False for a flow, and for a region that C code has ended. */
	bool ends_with_flow; /* It is a flow's `first`, for which no exit comes. */
	struct pl_call call;
};

typedef PL_VEC(struct entry) entry_list;

/* The regions of one task, generator or coroutine. They are open only while it is entered. */
struct flow {
	struct scope scope;
	struct scope *first;  /* A region to begin when the flow is first entered, or NULL. */
	entry_list suspended; /* The innermost comes first. */
};

/* A callable that gives the flow of the running asyncio task, or None. */
extern PyObject *stack_find_task;

int stack_set_up(void);

int stack_enter(struct scope *scope);

/* Ends a region, or suspends a flow's regions. What others have opened since then stays open. */
int stack_exit(struct scope *scope);

/* Suspends the regions of the task that ran before, and resumes those of `task`, unless NULL. */
int stack_switch_task(struct flow *task);

/* Forgets the flow's suspended regions. With `finished`, their calls count as ended. */
void stack_drop_suspended(struct flow *flow, bool finished);

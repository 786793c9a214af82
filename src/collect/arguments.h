/*
 * The arguments of each process. The threads agent tells them, and /proc shows those of a program
 * that has no agent. Such news comes in no order, so a process keeps it all, and its arguments are
 * worked out when they are wanted: those of its last program, as they were when it was loaded.
 */
#pragma once

#include "base/usage.h"
#include "base/vec.h"
#include "channel/arguments.h"

struct pl_process;
struct pl_run;
struct pl_tree;

enum pl_argument_source {
	PL_EXEC_SEEN, /* A program has been loaded, and its arguments are still to be found. */
	PL_ANNOUNCED, /* Those that the next exec is to get. It may fail. */
	PL_TOLD,      /* The program's agent has told them, before anything could change them. */
	PL_LOOKED_UP, /* /proc has shown them. */
};

struct pl_argument_news {
	enum pl_argument_source source;
	uint32_t text_id; /* In the tree's `argument_texts`, or 0 if they are unknown. */
	uint64_t time_ns;
	uint64_t program;	 /* It differs from one exec to the next. 0 if it is unknown. */
	char name[PL_COMM_SIZE]; /* The name that goes with the arguments, if that is in doubt. */
};

struct pl_argument_history {
	const struct pl_process
		*parent; /* Set if the process is known to have begun as its copy. */
	struct pl_argument_news inherited;    /* What the parent had at that time. */
	PL_VEC(struct pl_argument_news) news; /* In order of time. */
};

/* The process has the name and the arguments of its parent, until it execs. */
void pl_inherit_program(struct pl_process *process, const struct pl_process *parent);

int pl_note_exec(struct pl_tree *tree, struct pl_process *process, uint64_t time_ns);

/* The process is about to exec with these words, which end with NULL. */
int pl_announce_arguments(struct pl_tree *tree, struct pl_process *process, char *const *words);

/* Takes a message of the agent. One about an unknown process is dropped. */
int pl_take_arguments(struct pl_tree *tree, const struct pl_arguments_head *head, char *bytes);

/* Reads them from /proc, if the status shows a program that is new to us. */
int pl_look_up_arguments(struct pl_tree *tree, struct pl_process *process,
			 const struct pl_task_status *status);

/* Does so for the tree's `unread` processes, unless their agents have spoken meanwhile. */
int pl_look_up_unread_arguments(struct pl_run *run);

/* Gives NULL if they are unknown. Ask for a parent's before those of its children. */
const char *pl_process_arguments(const struct pl_tree *tree, struct pl_process *process);

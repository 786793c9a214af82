/* What /proc shows of a live process beyond its usage. These set no message. */
#pragma once

#include "counters/tasks.h"
#include "unwind/proc.h"

/*
 * Sets its rank in a parallel job, or -1. False if its environment is not to be had, as in an exec.
 */
bool pl_read_rank(pid_t pid, long *rank);

/* Unlike the others, this sets a message: why the process is not ours to look at. */
int pl_check_process_is_readable(pid_t pid);

/* The other way round, for a thread of `pid`. Gives 0 if there is none. */
pid_t pl_find_outer_tid(pid_t pid, pid_t inner_tid);

/* Appends the children of all threads of a process, but never the caller. Gives 0 or -ENOMEM. */
int pl_list_children(pid_t pid, pl_tid_list *children);

/* Lists some processes, and then their descendants in the same way, each after its parent. */
int pl_list_with_descendants(const pl_tid_list *roots, pl_tid_list *pids);

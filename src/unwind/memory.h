/*
 * Reading the memory of a process while it runs. It takes the permission to trace the process, but
 * neither stops it nor sends it a signal.
 */
#pragma once

#include <sys/types.h>

#include "base/util.h"

/* Reads as far as the memory is mapped. Gives how much that was, or -1 with errno. */
ssize_t pl_read_memory_up_to(pid_t pid, uint64_t address, void *to, size_t size);

/* False unless all of it could be read. */
bool pl_read_memory(pid_t pid, uint64_t address, void *to, size_t size);

#define PL_MOST_STACK_BYTES (512 << 10)

struct pl_memory_range {
	uint64_t start, end;
};

/*
 * Copies a part of a stack, as far as it is mapped on either side of `middle`. `wanted` is whole
 * pages, at most PL_MOST_STACK_BYTES, and `to` stands for its start. Gives what was copied; if that
 * is nothing, errno says why.
 */
struct pl_memory_range pl_copy_stack(pid_t tid, struct pl_memory_range wanted, uint64_t middle,
				     char *to);

/* An address inside glibc's record of a thread, to which its pthread_t points. 0 if it is unknown.
 */
uint64_t pl_find_thread_record(pid_t tid);

/* An address at the outer end of a thread's stack, or a little beyond it. 0 if it is unknown. */
uint64_t pl_find_stack_top(pid_t pid, pid_t tid);

/*
 * What /proc tells of a thread's running and waiting. It neither stops the thread nor signals it.
 */
#pragma once

#include <sys/types.h>

#include "base/arch.h"
#include "base/util.h"

/* The scheduler's sums. They are exact while the thread is blocked, and otherwise lag a little. */
struct pl_schedule {
	uint64_t run_ns;
	uint64_t queue_ns; /* in which it could have run, and had no CPU */
	uint64_t nr_turns; /* on a CPU */
};

/* False if the thread is gone, if it has not run yet, or if the kernel keeps no such sums. */
bool pl_read_schedule(pid_t pid, pid_t tid, struct pl_schedule *schedule);

/* Why a thread does not run. Each system call follows, at PL_IN_CALL plus its number. */
enum pl_reason {
	PL_RUNNING, /* It does. */
	PL_REASON_UNKNOWN,
	PL_CPU_QUEUE,
	PL_PAGE_FAULT,
	PL_STOPPED,
	PL_SLEEP, /* poll() or select() with nothing to watch */
	PL_IN_UNKNOWN_CALL,
	PL_IN_CALL
};

/* As profiles store it. NULL for the first two. */
const char *pl_reason_name(enum pl_reason reason);

struct pl_block_point {
	enum pl_reason reason;	       /* PL_RUNNING if the thread is on a CPU, or waits for one */
	uint64_t arguments[6];	       /* of its system call */
	struct pl_registers registers; /* Those that the kernel does not show are 0. */
};

/*
 * Gives 0, -ESRCH if the thread is gone, or -EACCES if we may not look; it sets no message. The PC
 * is 0 for a thread that has no user mode, or none any more.
 */
int pl_read_block_point(pid_t pid, pid_t tid, struct pl_block_point *point);

/* Says why this user may not look at the threads of a process, and what would help. */
const char *pl_explain_refused_look(pid_t pid);

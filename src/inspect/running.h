/*
 * The stack of a thread that runs. Stopping it with ptrace would cut its system calls short, so
 * perf_event takes a single sample instead.
 *
 * Where that is denied, the stack is copied a few times. The thread uses all of it down to the
 * lowest word that changes, so the return addresses above that word that stay the same are its
 * outer frames.
 */
#pragma once

#include "inspect/look.h"

/* Set the ids; the rest starts as zeros. */
struct pl_running_thread {
	pid_t pid, tid;
	uint32_t node;	       /* 0 if its stack stays unknown */
	enum pl_reason reason; /* It may have blocked meanwhile. */
	int refusal;	       /* of perf_event, as a negative errno value, or 0 */
};

/* Waits until each has had a CPU, for up to a second for every few dozen. */
int pl_catch_running(struct pl_looker *looker, struct pl_running_thread *threads, size_t count);

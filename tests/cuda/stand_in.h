/*
 * A stand-in for the driver, the runtime and the half of CUPTI that needs a GPU. It makes the
 * callbacks and the activity buffers, which the real CUPTI parses.
 */
#pragma once

#include <cupti.h>
#include <stdbool.h>

#define STAND_IN_KERNEL_NS 1500
#define STAND_IN_GRAPH_NODES 3

/* Handles are their own descriptions. */
#define STAND_IN_FUNCTION(name) ((CUfunction)(name))
#define STAND_IN_CAPTURING ((CUstream)0x100)

/* A runtime's first launch may reach the driver before there is a context, and be tried again. */
cudaError_t stand_in_runtime_launch(const char *name, unsigned int blocks, unsigned int threads,
				    bool retried);

/* For the next kernel. */
enum stand_in_fate {
	STAND_IN_RUNS,
	STAND_IN_RUNS_AT_ONCE, /* its record comes before the launch returns */
	STAND_IN_NEVER_ENDS,
	STAND_IN_IS_DROPPED,
};

void stand_in_set_fate(enum stand_in_fate next);

/* For the calling thread. Every context has the same id for its stream. */
void stand_in_set_context(uint32_t id);

/* CUPTI's fatal error, after which it sees no launch. */
void stand_in_give_up(const char *message);

/* Waits for somebody else to flush. */
void stand_in_await_flush(void);

/* Forks while CUPTI's lock is held, as another thread may do. */
int stand_in_fork_while_busy(void);

/* Tells the profiler of a kernel. Gives how often it runs. */
int stand_in_profile(unsigned int warps);

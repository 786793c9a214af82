/*
 * Hardware counters for each kernel, by CUPTI's range profiler.
 *
 * A GPU's counters serve one context at a time, and the processes of a run may wait for each
 * other. So nobody keeps them: each launch takes a turn, in which it opens and closes a session.
 */
#pragma once

#include "agents/cuda/library.h"
#include "channel/dispatches.h"

struct pl_counters_turn {
	bool held;
	int lock;
	const struct pl_cuda_plan *plan;
	struct CUpti_RangeProfiler_Object *profiler;
	uint8_t *data;
	size_t data_size;
	bool started;
};

/* Reads the wanted metrics from the environment. False if there are none, or CUPTI is too old. */
bool pl_counters_init(void);

/* Starts the profiler for a new context. Some metrics need it to see the modules being loaded. */
void pl_counters_prepare(void);

/* Waits for a turn, and counts the next kernel in `context`. With NULL it only takes the turn. */
void pl_counters_begin(struct pl_counters_turn *turn, CUcontext context);

/* Waits for the kernel, gives its counters to `record` unless that is NULL, and ends the turn. */
void pl_counters_end(struct pl_counters_turn *turn, CUstream stream, struct pl_dispatch *record);

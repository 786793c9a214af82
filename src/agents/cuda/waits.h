/*
 * The waits that threads are in. Once the agent has left CUPTI it is not told when such a call
 * returns, and a wait with no end would count for the rest of its thread's life.
 */
#pragma once

#include "gpu/launches.h"

/* Like pl_gpu_wait_begin() and pl_gpu_wait_end(). */
struct pl_dispatch *pl_waits_begin(uint64_t call);
void pl_waits_end(struct pl_dispatch *wait);

/* Ends all waits now, and lets no more begin. */
void pl_waits_stop(void);

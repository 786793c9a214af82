/*
 * The other clients of CUPTI in the process, such as PyTorch's profiler. CUPTI has one subscriber,
 * one pair of buffer callbacks and one clock, so the agent has to leave before another client
 * comes.
 */
#pragma once

#include "base/util.h"

/* `reason` is a clause for the report. The rival's call goes on once this has returned. */
typedef void pl_rival_handler(const char *reason);

/* Has `handler` called before each call by which someone else would take CUPTI or set it up. */
bool pl_rivals_watch(pl_rival_handler *handler);

/* Whether a client has registered for activity records already, which takes no subscription. */
bool pl_rival_has_buffers(void);

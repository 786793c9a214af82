/*
 * Launches that wait for their activity record, by CUPTI's correlation id. The call's return and
 * the record come in either order, in different threads; the later one completes the launch.
 */
#pragma once

#include "gpu/launches.h"

/* False with no memory, or if the id is taken. `record` is NULL if the launch found no room. */
bool pl_pending_add(uint32_t id, struct pl_dispatch *record);

/* `state` is PL_DISPATCH_LAUNCHED if the call worked, and otherwise ends the launch. */
void pl_pending_returned(uint32_t id, enum pl_dispatch_state state);

/* Remembers who made a call that runs any number of kernels, such as the launch of a graph. */
void pl_pending_add_batch(uint32_t id, struct pl_launch_site site);

/*
 * Takes what the device says of a kernel. While kernels are `replayed` for their counters, the
 * profiler's own runs and kernels may be among them, and are left out.
 */
void pl_pending_ran(uint32_t id, const struct pl_dispatch *ran, bool replayed);

/* Counts the waiting launches. It leaves out batches: nothing tells which kernel is their last. */
size_t pl_pending_count(void);

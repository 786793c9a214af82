/* What the agent knows of each device. It asks the runtime once in each process. */
#pragma once

#include "base/util.h"

#define PL_HIP_MOST_DEVICES 64

struct pl_hip_device {
	uint64_t text;	    /* Its name and its PCI address in the channel, or 0. */
	char target[64];    /* Such as "gfx90a:sramecc+:xnack-", or empty if unknown. */
	uint64_t target_id; /* It is never 0, and the same for devices of one target. */
	bool lacks_accumulators;
};

/* Gives NULL for an index out of range, such as -1. Callers keep the thread's errors. */
const struct pl_hip_device *pl_hip_device(int index);

/* What the agent knows of each device. It asks the runtime once in each process. */
#pragma once

#include "base/util.h"

#define PL_HIP_MOST_DEVICES 64

struct pl_hip_device {
	uint64_t text; /* Its name and its PCI address in the channel, or 0. */
};

/* Gives NULL for an index out of range, such as -1. Callers keep the thread's errors. */
const struct pl_hip_device *pl_hip_device(int index);

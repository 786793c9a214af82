/* What is known of each kernel, by the host address or the handle with which it is launched. */
#pragma once

#include "agents/hip/code_object.h"
#include "agents/hip/devices.h"

struct pl_hip_kernel {
	uint64_t text; /* Its name in the channel, or 0. */
	struct pl_hip_needs needs;
};

enum pl_hip_origin {
	PL_HIP_REGISTERED, /* It is in a fat binary, and goes by an address of the host. */
	PL_HIP_LOADED,	   /* It goes by a handle from hipModuleGetFunction(). */
};

/* Copies the name. A handle that is used again stands for the new kernel. Keeps errno. */
void pl_hip_add_kernel(const void *handle, enum pl_hip_origin origin, const void *module,
		       const char *name);

/* `device` may be NULL. This can call the runtime, so callers keep the thread's errors. */
struct pl_hip_kernel pl_hip_find_kernel(const void *handle, const struct pl_hip_device *device);

/* A layer of the OpenCL loader that records each kernel launch, timed by the runtime's events. */
#pragma once

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_layer.h>

#include "base/util.h"

/* The next layer, or the driver. */
extern const cl_icd_dispatch *pl_cl PL_HIDDEN;

/* What we know of a queue. It is never freed, and serves again if the handle is reused. */
struct pl_cl_queue {
	cl_command_queue handle;
	cl_device_id device;
	uint64_t device_name;
	int64_t clock_bound; /* The best lower bound on the host's clock less the device's. */
	bool forced;	     /* We turned profiling on, though the program did not ask for it. */
	size_t nr_properties;
	cl_queue_properties properties[32]; /* They are as the program gave them. */
};

/* Gives NULL for a queue that was not made through this layer. */
struct pl_cl_queue *pl_cl_find_queue(cl_command_queue handle);

void pl_cl_hook_queues(cl_icd_dispatch *table);
void pl_cl_hook_launches(cl_icd_dispatch *table);

/* Answers a query in OpenCL's way. */
cl_int pl_cl_answer(const void *answer, size_t size, size_t room, void *value, size_t *size_out);

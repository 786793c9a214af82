/* A layer of the OpenCL loader that records kernels, copies and waits. Events give the times. */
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
	uint64_t device_text;
	int64_t clock_bound; /* The best lower bound on the host's clock less the device's. */
	bool forced;	     /* We turned profiling on, though the program did not ask for it. */
	bool shares_memory;  /* The device works in the host's memory. */
	size_t nr_properties;
	cl_queue_properties properties[32]; /* They are as the program gave them. */
};

/* Gives NULL for a queue that was not made through this layer. */
struct pl_cl_queue *pl_cl_find_queue(cl_command_queue handle);

/* The text by which launches name a device. */
uint64_t pl_cl_device_text(cl_device_id device);

/*
 * Each of these puts its functions into the layer's table. Those are named after the calls that
 * they serve, since the loader jumps to them, and a user's stack shows no other trace of the call.
 */
void pl_cl_hook_queues(cl_icd_dispatch *table);
void pl_cl_hook_kernels(cl_icd_dispatch *table);
void pl_cl_hook_copies(cl_icd_dispatch *table);
void pl_cl_hook_maps(cl_icd_dispatch *table);
void pl_cl_hook_waits(cl_icd_dispatch *table);

/* Answers a query in OpenCL's way. */
cl_int pl_cl_answer(const void *answer, size_t size, size_t room, void *value, size_t *size_out);

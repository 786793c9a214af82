/* The host's half of counting, which needs no GPU: from the names of metrics to a configuration. */
#pragma once

#include "agents/cuda/library.h"

/* How a chip counts a list of metrics. A plan is never freed. */
struct pl_cuda_plan {
	CUpti_Profiler_Host_Object *host;
	uint8_t *image;
	size_t image_size;
	size_t passes; /* How often each kernel has to run. */
};

bool pl_cuda_chip(unsigned int device, const char **chip);

/* `available` is the device's image of available counters, or NULL for all that the chip has. */
bool pl_cuda_plan_open(struct pl_cuda_plan *plan, const char *chip, const uint8_t *available);

/*
 * Takes all metrics at once, since those of separate calls never share a pass. After a failure the
 * plan must be left alone: CUPTI crashes on its next use.
 */
bool pl_cuda_plan_add(struct pl_cuda_plan *plan, const char **metrics, size_t count);

/* Fills in the image and the passes. */
bool pl_cuda_plan_finish(struct pl_cuda_plan *plan);

/* Where a kernel runs: the names of devices, as texts of the channel, and their queues. */
#pragma once

#include "agents/cuda/library.h"

#define PL_CUDA_MOST_DEVICES 64

/* Gives the name of a context's device, or 0. It may call the driver. */
uint64_t pl_cuda_device_learn(CUcontext context);

/* Gives a name that was learned earlier, or 0, for CUPTI's thread, which must avoid the driver. */
uint64_t pl_cuda_device_known(uint32_t device);

/* CUPTI promises only that a stream's id is unique within its context. */
static inline uint64_t pl_cuda_queue(uint32_t context, uint32_t stream)
{
	return (uint64_t)context << 32 | stream;
}

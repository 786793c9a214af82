/* Where a kernel runs: the names of devices, as texts of the channel, and their queues. */
#pragma once

#include "agents/cuda/library.h"

#define PL_CUDA_MOST_DEVICES 64

/* For the launching thread, which may call the driver. Gives 0 if the name is not to be had. */
uint64_t pl_cuda_device_learn(CUcontext context);

/* For CUPTI's thread, which may not. */
uint64_t pl_cuda_device_known(uint32_t device);

/* CUPTI promises only that a stream's id is unique within its context. */
static inline uint64_t pl_cuda_queue(uint32_t context, uint32_t stream)
{
	return (uint64_t)context << 32 | stream;
}

/*
 * The starts of CUPTI's records, with its names for the fields that the agent reads. They are the
 * same in all of CUDA 12 and 13, whose versions only add fields at the end; CUPTI itself steps from
 * one record to the next. tests/cuda/layouts.c holds them against the headers of each version.
 */
#pragma once

#include <stdint.h>

struct pl_kernel_activity {
	uint32_t kind;
	uint8_t unused_1[2];
	uint16_t registersPerThread;
	uint32_t unused_2[2];
	uint64_t start, end, unused_3;
	uint32_t deviceId, contextId, streamId;
	int32_t gridX, gridY, gridZ, blockX, blockY, blockZ;
	int32_t staticSharedMemory, dynamicSharedMemory;
	uint32_t localMemoryPerThread, unused_4, correlationId;
	uint64_t unused_5;
	const char *name;
};

struct pl_copy_activity {
	uint32_t kind;
	uint8_t copyKind, unused_1, dstKind, unused_2;
	uint64_t bytes, start, end;
	uint32_t deviceId, contextId, streamId, correlationId;
	uint64_t unused_3[3];
	uint32_t graphId;
};

struct pl_peer_activity {
	uint32_t kind, unused_1;
	uint64_t bytes, start, end;
	uint32_t deviceId, contextId, streamId, unused_2[4], correlationId;
};

struct pl_fill_activity {
	uint32_t kind, unused_1;
	uint64_t bytes, start, end;
	uint32_t deviceId, contextId, streamId, correlationId;
};

/* CUPTI calls back with this from 12.2, and older headers lack it. */
#define PL_STATE_DOMAIN 6
#define PL_FATAL_ERROR 1

struct pl_state_data {
	struct {
		uint32_t result;
		const char *message;
	} notification;
};

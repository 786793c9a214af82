/* What the stand-in has beyond the functions that the agent knows. */
#pragma once

#include <stdbool.h>

#include "agents/hip/api.h"

enum {
	HIP_INVALID_CONFIGURATION = 9,
	HIP_INVALID_HANDLE = 400,
};

/* The stand-in touches no memory. These are the only addresses that it knows as its own. */
#define STAND_IN_DEVICE ((void *)0x1000)
#define STAND_IN_PINNED ((void *)0x2000)
#define STAND_IN_MANAGED ((void *)0x3000)
#define STAND_IN_MEMORY 1000000

int __hipPopCallConfiguration(struct hip_dim3 *blocks, struct hip_dim3 *block, size_t *shared,
			      hip_stream *stream);
int hipGetProcAddress(const char *name, void **function, int version, uint64_t flags, int *status);
int hipStreamCreate(hip_stream *stream);
int hipStreamDestroy(hip_stream stream);
int hipEventCreate(hip_event *event);
int hipEventQuery(hip_event event);
int hipExtGetLastError(void);

int stand_in_events_made(void);

/* How often an event has made the device flush its caches. */
int stand_in_fences(void);

/* A copy or a fill occupies its stream for a microsecond for each byte. */
int stand_in_transfer(size_t bytes, hip_stream stream, bool blocks);

static inline hip_stream stand_in_per_thread(hip_stream stream)
{
	return !stream || stream == HIP_STREAM_LEGACY ? HIP_STREAM_PER_THREAD : stream;
}

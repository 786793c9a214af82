/* What the stand-in has beyond the functions that the agent knows. */
#pragma once

#include "agents/hip/api.h"

enum {
	HIP_INVALID_CONFIGURATION = 9,
	HIP_INVALID_HANDLE = 400,
};

void **__hipRegisterFatBinary(const void *binary);
void __hipUnregisterFatBinary(void **modules);
int __hipPopCallConfiguration(struct hip_dim3 *blocks, struct hip_dim3 *block, size_t *shared,
			      hip_stream *stream);
int hipGetProcAddress(const char *name, void **function, int version, uint64_t flags, int *status);
int hipStreamCreate(hip_stream *stream);
int hipStreamDestroy(hip_stream stream);
int hipEventCreate(hip_event *event);
int hipEventQuery(hip_event event);

int stand_in_events_made(void);

/* How often an event has made the device flush its caches. */
int stand_in_fences(void);

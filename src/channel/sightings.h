/*
 * What a process tells of the GPU runtimes in it. A runtime that skips its agent gives no sign, so
 * the collector compares who has loaded a runtime with whose agent has started.
 */
#pragma once

#include <string.h>

#include "channel/dispatches.h"

#define PL_CUDA_DRIVER "/libcuda.so"

/* Each of these says more than those before it. */
enum pl_runtime_state {
	PL_RUNTIME_ABSENT,
	PL_RUNTIME_LOADED,
	PL_RUNTIME_USED, /* It has loaded or opened a driver. */
	PL_RUNTIME_HAS_AGENT,
};

struct pl_sighting {
	uint64_t next; /* in the channel, the newest first */
	uint64_t time_ns;
	int32_t pid;
	uint8_t states[PL_NR_BACKENDS];
};

/* Raises `states` by the libraries that a text names. */
static inline void pl_spot_runtimes(const char *text, uint8_t states[PL_NR_BACKENDS])
{
	/* What follows "/lib". A Python wheel puts a hyphen and a hash after a library's name. */
	static const struct {
		char start[18];
		uint8_t backend, state;
	} signs[] = {
		{ "OpenCL.so", PL_OPENCL, PL_RUNTIME_LOADED },
		{ "OpenCL-", PL_OPENCL, PL_RUNTIME_LOADED },
		{ "pocl", PL_OPENCL, PL_RUNTIME_USED },
		{ "nvidia-opencl.so", PL_OPENCL, PL_RUNTIME_USED },
		{ "amdocl", PL_OPENCL, PL_RUNTIME_USED },
		{ "igdrcl.so", PL_OPENCL, PL_RUNTIME_USED },
		{ "intelocl.so", PL_OPENCL, PL_RUNTIME_USED },
		{ "MesaOpenCL.so", PL_OPENCL, PL_RUNTIME_USED },
		{ "RusticlOpenCL.so", PL_OPENCL, PL_RUNTIME_USED },
		{ "amdhip64", PL_HIP, PL_RUNTIME_LOADED },
	};

	/* Every process pays for this as it exits, so the text is searched only once. */
	for (const char *at = text; (at = strchr(at, '/')); at++) {
		if (!pl_starts_with(at, "/lib"))
			continue;
		for (size_t i = 0; i < ARRAY_SIZE(signs); i++)
			if (at[4] == *signs[i].start && pl_starts_with(at + 4, signs[i].start))
				states[signs[i].backend] =
					pl_max(states[signs[i].backend], signs[i].state);
	}
}

/* The same for all of /proc/PID/maps. */
static inline void pl_spot_mapped_runtimes(const char *text, uint8_t states[PL_NR_BACKENDS])
{
	pl_spot_runtimes(text, states);
	/*
	 * Many programs load CUDA's driver and never start it, so that says nothing. A started one
	 * maps this device, as it also does for NVIDIA's OpenCL.
	 */
	if (states[PL_CUDA] < PL_RUNTIME_USED && strstr(text, "/dev/nvidia-uvm") &&
	    strstr(text, PL_CUDA_DRIVER) && !strstr(text, "/libnvidia-opencl.so"))
		states[PL_CUDA] = PL_RUNTIME_USED;
}

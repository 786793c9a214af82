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

/* Raises `states` by the files that a text names: one path, or all of /proc/PID/maps. */
static inline void pl_spot_runtimes(const char *text, uint8_t states[PL_NR_BACKENDS])
{
	/* A Python wheel puts a hyphen and a hash after the name of a library that it brings. */
	static const struct {
		char part[22];
		uint8_t backend, state;
	} signs[] = {
		{ "/libOpenCL.so", PL_OPENCL, PL_RUNTIME_LOADED },
		{ "/libOpenCL-", PL_OPENCL, PL_RUNTIME_LOADED },
		{ "/libpocl", PL_OPENCL, PL_RUNTIME_USED },
		{ "/libnvidia-opencl.so", PL_OPENCL, PL_RUNTIME_USED },
		{ "/libamdocl", PL_OPENCL, PL_RUNTIME_USED },
		{ "/libigdrcl.so", PL_OPENCL, PL_RUNTIME_USED },
		{ "/libintelocl.so", PL_OPENCL, PL_RUNTIME_USED },
		{ "/libMesaOpenCL.so", PL_OPENCL, PL_RUNTIME_USED },
		{ "/libRusticlOpenCL.so", PL_OPENCL, PL_RUNTIME_USED },
		{ "/libamdhip64", PL_HIP, PL_RUNTIME_LOADED },
	};

	for (size_t i = 0; i < ARRAY_SIZE(signs); i++)
		if (states[signs[i].backend] < signs[i].state && strstr(text, signs[i].part))
			states[signs[i].backend] = signs[i].state;
	/*
	 * Many programs load CUDA's driver and never start it, so that says nothing. A started one
	 * maps this device, as it also does for NVIDIA's OpenCL.
	 */
	if (states[PL_CUDA] < PL_RUNTIME_USED && strstr(text, "/dev/nvidia-uvm") &&
	    strstr(text, PL_CUDA_DRIVER) && !strstr(text, "/libnvidia-opencl.so"))
		states[PL_CUDA] = PL_RUNTIME_USED;
}

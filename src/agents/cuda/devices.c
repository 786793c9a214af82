#include "agents/cuda/devices.h"

#include <ctype.h>
#include <stdio.h>

#include "gpu/launches.h"

static uint64_t texts[PL_CUDA_MOST_DEVICES];

uint64_t pl_cuda_device_known(uint32_t device)
{
	return device < ARRAY_SIZE(texts) ? READ_ONCE(texts[device]) : 0;
}

static uint64_t describe(CUdevice device)
{
	char model[128], name[sizeof(model) + 32], address[32];

	if (pl_driver.DeviceGetName(model, sizeof(model), device) != CUDA_SUCCESS)
		return 0;
	/* The name has the number too, since a machine's GPUs are mostly of one model. */
	snprintf(name, sizeof(name), "%s (cuda:%d)", model, device);
	if (pl_driver.DeviceGetPCIBusId(address, sizeof(address), device) != CUDA_SUCCESS)
		*address = '\0';
	for (char *at = address; *at; at++)
		*at = (char)tolower((unsigned char)*at);
	return pl_launch_device(name, address);
}

/* It learns all at once, since a graph or a copy can run on another device than the caller's. */
uint64_t pl_cuda_device_learn(CUcontext context)
{
	uint32_t own;
	int count;

	if (!context || pl_cupti.GetDeviceId(context, &own) != CUPTI_SUCCESS)
		return 0;
	if (!pl_cuda_device_known(own) && pl_driver.DeviceGetCount(&count) == CUDA_SUCCESS)
		for (int device = 0; device < count && device < PL_CUDA_MOST_DEVICES; device++)
			WRITE_ONCE(texts[device], describe(device));
	return pl_cuda_device_known(own);
}

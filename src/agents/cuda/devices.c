#include "agents/cuda/devices.h"

#include <stdio.h>

#include "gpu/launches.h"

static uint64_t texts[PL_CUDA_MOST_DEVICES];

uint64_t pl_cuda_device_known(uint32_t device)
{
	return device < ARRAY_SIZE(texts) ? READ_ONCE(texts[device]) : 0;
}

uint64_t pl_cuda_device_learn(CUcontext context)
{
	char model[128], name[sizeof(model) + 32];
	uint32_t device;

	if (!context || pl_cupti.GetDeviceId(context, &device) != CUPTI_SUCCESS ||
	    device >= ARRAY_SIZE(texts))
		return 0;
	if (!READ_ONCE(texts[device]) &&
	    pl_driver.DeviceGetName(model, sizeof(model), (CUdevice)device) == CUDA_SUCCESS) {
		/* The name has the number too, since a machine's GPUs are mostly of one model. */
		snprintf(name, sizeof(name), "%s (cuda:%u)", model, device);
		WRITE_ONCE(texts[device], pl_launch_text(name));
	}
	return READ_ONCE(texts[device]);
}

#include "agents/cuda/sizes.h"

#include <cupti.h>

static void set_sizes(struct pl_dispatch *launch, dim3 blocks, dim3 threads)
{
	launch->grid[0] = (uint64_t)blocks.x * threads.x;
	launch->grid[1] = (uint64_t)blocks.y * threads.y;
	launch->grid[2] = (uint64_t)blocks.z * threads.z;
	launch->group[0] = threads.x;
	launch->group[1] = threads.y;
	launch->group[2] = threads.z;
}

#define SET_DRIVER_SIZES(launch, from)                                                    \
	set_sizes(launch, (dim3){ (from)->gridDimX, (from)->gridDimY, (from)->gridDimZ }, \
		  (dim3){ (from)->blockDimX, (from)->blockDimY, (from)->blockDimZ })

CUstream pl_read_driver_launch(enum pl_call_role role, const void *parameters,
			       struct pl_dispatch *launch)
{
	const cuLaunchKernel_params *plain = parameters;
	const cuLaunchCooperativeKernel_params *cooperative = parameters;
	const cuLaunchKernelEx_params *configured = parameters;

	if (role == PL_CALL_LAUNCH) {
		SET_DRIVER_SIZES(launch, plain);
		return plain->hStream;
	}
	if (role == PL_CALL_COOPERATIVE) {
		SET_DRIVER_SIZES(launch, cooperative);
		return cooperative->hStream;
	}
	if (role == PL_CALL_CONFIGURED && configured->config) {
		SET_DRIVER_SIZES(launch, configured->config);
		return configured->config->hStream;
	}
	return NULL;
}

void pl_read_runtime_launch(enum pl_call_role role, const void *parameters,
			    struct pl_dispatch *launch)
{
	const cudaLaunchKernel_v7000_params *plain = parameters;
	const cudaLaunchCooperativeKernel_v9000_params *cooperative = parameters;
	const cudaLaunchKernelExC_v11060_params *configured = parameters;

	if (role == PL_CALL_LAUNCH)
		set_sizes(launch, plain->gridDim, plain->blockDim);
	else if (role == PL_CALL_COOPERATIVE)
		set_sizes(launch, cooperative->gridDim, cooperative->blockDim);
	else if (role == PL_CALL_CONFIGURED && configured->config)
		set_sizes(launch, configured->config->gridDim, configured->config->blockDim);
}

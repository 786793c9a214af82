#include "agents/cuda/metrics.h"

bool pl_cuda_chip(unsigned int device, const char **chip)
{
	PL_PARAMS(Device_GetChipName, get, .deviceIndex = device);

	if (!PL_CUPTI(DeviceGetChipName, &get))
		return false;
	*chip = get.pChipName;
	return true;
}

bool pl_cuda_plan_open(struct pl_cuda_plan *plan, const char *chip, const uint8_t *available)
{
	PL_PARAMS_UP_TO(Profiler_Host_Initialize, pHostObject, open,
			.profilerType = CUPTI_PROFILER_TYPE_RANGE_PROFILER, .pChipName = chip,
			.pCounterAvailabilityImage = available);
	CUptiResult result = pl_cupti.ProfilerHostInitialize(&open);

	*plan = (struct pl_cuda_plan){ .host = open.pHostObject };
	return result == CUPTI_SUCCESS ||
	       pl_cuda_fail("CUPTI has no metrics for the chip '%s' (error %d)", chip, result);
}

bool pl_cuda_plan_add(struct pl_cuda_plan *plan, const char **metrics, size_t count)
{
	PL_PARAMS(Profiler_Host_ConfigAddMetrics, add, .pHostObject = plan->host,
		  .ppMetricNames = metrics, .numMetrics = count);

	return PL_CUPTI(ProfilerHostConfigAddMetrics, &add);
}

bool pl_cuda_plan_finish(struct pl_cuda_plan *plan)
{
	PL_PARAMS(Profiler_Host_GetConfigImageSize, size, .pHostObject = plan->host);

	if (!PL_CUPTI(ProfilerHostGetConfigImageSize, &size))
		return false;
	plan->image_size = size.configImageSize;
	plan->image = calloc(1, plan->image_size);
	if (!plan->image)
		return pl_cuda_fail("out of memory");

	PL_PARAMS(Profiler_Host_GetConfigImage, get, .pHostObject = plan->host,
		  .configImageSize = plan->image_size, .pConfigImage = plan->image);
	PL_PARAMS(Profiler_Host_GetNumOfPasses, passes, .configImageSize = plan->image_size,
		  .pConfigImage = plan->image);

	if (!PL_CUPTI(ProfilerHostGetConfigImage, &get) ||
	    !PL_CUPTI(ProfilerHostGetNumOfPasses, &passes))
		return false;
	plan->passes = passes.numOfPasses;
	return true;
}

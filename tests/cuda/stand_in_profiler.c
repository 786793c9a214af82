/* The range profiler: it insists on the order of calls, and serves one session at a time. */
#include "stand_in.h"

#include <cupti_profiler_host.h>
#include <cupti_range_profiler.h>
#include <cupti_target.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum step {
	IDLE,
	ENABLED,
	CONFIGURED,
	STARTED,
	STOPPED
};

struct counter_data {
	size_t ranges;
	unsigned int warps;
};

static bool *busy; /* shared with forked children, as a GPU is */
static enum step step;
static struct counter_data hardware, *image;

static CUptiResult advance(enum step from, enum step to)
{
	if (step != from)
		return CUPTI_ERROR_INVALID_OPERATION;
	step = to;
	return CUPTI_SUCCESS;
}

static int profile(unsigned int warps)
{
	if (step != STARTED)
		return 1;
	hardware.ranges++;
	hardware.warps = warps;
	/* Long enough for sessions to collide, if nothing keeps them apart. */
	usleep(1000);
	return 2;
}

static __attribute__((constructor)) void make_gpu(void)
{
	busy = mmap(NULL, sizeof(*busy), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	stand_in_tool.profile = profile;
}

CUptiResult cuptiProfilerInitialize(CUpti_Profiler_Initialize_Params *params)
{
	return CUPTI_SUCCESS;
}

CUptiResult cuptiDeviceGetChipName(CUpti_Device_GetChipName_Params *params)
{
	params->pChipName = "GH100";
	return CUPTI_SUCCESS;
}

CUptiResult
cuptiProfilerGetCounterAvailability(CUpti_Profiler_GetCounterAvailability_Params *params)
{
	params->counterAvailabilityImageSize = 0;
	if (getenv("STAND_IN_NO_PRIVILEGE"))
		return CUPTI_ERROR_INSUFFICIENT_PRIVILEGES;
	return __atomic_load_n(busy, __ATOMIC_SEQ_CST) ? CUPTI_ERROR_HARDWARE_BUSY : CUPTI_SUCCESS;
}

CUptiResult cuptiRangeProfilerEnable(CUpti_RangeProfiler_Enable_Params *params)
{
	if (__atomic_exchange_n(busy, true, __ATOMIC_SEQ_CST))
		return CUPTI_ERROR_HARDWARE_BUSY;
	params->pRangeProfilerObject = (CUpti_RangeProfiler_Object *)&hardware;
	hardware = (struct counter_data){ 0 };
	return advance(IDLE, ENABLED);
}

CUptiResult
cuptiRangeProfilerGetCounterDataSize(CUpti_RangeProfiler_GetCounterDataSize_Params *params)
{
	params->counterDataSize = sizeof(*image);
	return advance(ENABLED, ENABLED);
}

CUptiResult cuptiRangeProfilerCounterDataImageInitialize(
	CUpti_RangeProfiler_CounterDataImage_Initialize_Params *params)
{
	image = (struct counter_data *)params->pCounterData;
	return advance(ENABLED, ENABLED);
}

CUptiResult cuptiRangeProfilerSetConfig(CUpti_RangeProfiler_SetConfig_Params *params)
{
	if (!params->configSize || params->pCounterDataImage != (uint8_t *)image)
		return CUPTI_ERROR_INVALID_PARAMETER;
	return advance(ENABLED, CONFIGURED);
}

CUptiResult cuptiRangeProfilerStart(CUpti_RangeProfiler_Start_Params *params)
{
	return advance(CONFIGURED, STARTED);
}

CUptiResult cuptiRangeProfilerStop(CUpti_RangeProfiler_Stop_Params *params)
{
	return advance(STARTED, STOPPED);
}

CUptiResult cuptiRangeProfilerDecodeData(CUpti_RangeProfiler_DecodeData_Params *params)
{
	*image = hardware;
	return advance(STOPPED, STOPPED);
}

CUptiResult
cuptiRangeProfilerGetCounterDataInfo(CUpti_RangeProfiler_GetCounterDataInfo_Params *params)
{
	params->numTotalRanges = ((const struct counter_data *)params->pCounterDataImage)->ranges;
	return CUPTI_SUCCESS;
}

/* The first metric is the number of warps, the second twice that, and so on. */
CUptiResult
cuptiProfilerHostEvaluateToGpuValues(CUpti_Profiler_Host_EvaluateToGpuValues_Params *params)
{
	const struct counter_data *data = (const struct counter_data *)params->pCounterDataImage;

	for (size_t i = 0; i < params->numMetrics; i++)
		params->pMetricValues[i] = (double)(data->warps * (i + 1));
	return CUPTI_SUCCESS;
}

CUptiResult cuptiRangeProfilerDisable(CUpti_RangeProfiler_Disable_Params *params)
{
	step = IDLE;
	__atomic_store_n(busy, false, __ATOMIC_SEQ_CST);
	return CUPTI_SUCCESS;
}

/* The agent's stand-ins for the calls that start, await or reset a device, and switch profiling. */
#include "agents/hip/launch.h"
#include "agents/hip/runtime.h"
#include "gpu/launches.h"

#define WAIT(...)                                                                        \
	({                                                                               \
		bool entered = pl_hip_enter();                                           \
		struct pl_dispatch *wait = entered ? pl_hip_wait_begin(__func__) : NULL; \
		end_wait(entered, wait, PL_HIP_NEXT(__VA_ARGS__));                       \
	})

static int end_wait(bool entered, struct pl_dispatch *wait, int error)
{
	if (!entered)
		return error;
	pl_gpu_wait_end(wait);
	if (error == HIP_SUCCESS)
		pl_hip_synchronized();
	pl_hip_leave();
	return error;
}

/* These two only start the agent, so that a program that launches nothing is known to have it. */

int hipInit(unsigned int flags)
{
	return PL_HIP_NEXT(hipInit, flags);
}

int hipGetDeviceCount(int *count)
{
	return PL_HIP_NEXT(hipGetDeviceCount, count);
}

int hipDeviceSynchronize(void)
{
	return WAIT(hipDeviceSynchronize);
}

int hipStreamSynchronize(hip_stream stream)
{
	return WAIT(hipStreamSynchronize, stream);
}

int hipStreamSynchronize_spt(hip_stream stream)
{
	return WAIT(hipStreamSynchronize_spt, stream);
}

int hipEventSynchronize(hip_event event)
{
	return WAIT(hipEventSynchronize, event);
}

int hipDeviceReset(void)
{
	if (pl_hip_enter()) {
		pl_hip_before_reset();
		pl_hip_leave();
	}
	return PL_HIP_NEXT(hipDeviceReset);
}

/* These two count whatever the runtime answers, which so far is always "not supported". */

int hipProfilerStart(void)
{
	pl_gpu_capture_switch(true);
	return PL_HIP_NEXT(hipProfilerStart);
}

int hipProfilerStop(void)
{
	pl_gpu_capture_switch(false);
	return PL_HIP_NEXT(hipProfilerStop);
}

/* The CUDA agent. The driver loads what CUDA_INJECTION64_PATH names, in the first cuInit(). */
#include "agents/cuda/activity.h"
#include "agents/cuda/calls.h"
#include "agents/cuda/counters.h"
#include "gpu/agent.h"

int InitializeInjection(void);

static void tell_trouble(const char *outcome)
{
	pl_launches_notef("CUDA kernels were not %s: %s.", outcome, pl_cuda_trouble());
}

static void start(void)
{
	if (!pl_driver_load() || !pl_cupti_load()) {
		tell_trouble("recorded");
		return;
	}

	bool counting = pl_counters_init();

	/* Subscribing comes first: if another tool is there, its buffers must not be taken over. */
	if (!pl_calls_subscribe(counting))
		tell_trouble("recorded");
	else if (!pl_activity_start(counting))
		tell_trouble("timed");
}

/* Always succeeds, since no trouble of ours is a reason for the program to fail. */
int InitializeInjection(void)
{
	PL_KEEP_ERRNO;
	static bool started;

	if (!__atomic_exchange_n(&started, true, __ATOMIC_RELAXED) && pl_launches_wanted())
		start();
	return 1;
}

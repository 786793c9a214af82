/* The CUDA agent. The driver loads what CUDA_INJECTION64_PATH names, in the first cuInit(). */
#include "agents/cuda/session.h"
#include "gpu/launches.h"
#include "gpu/sightings.h"

int InitializeInjection(void);

/* Always succeeds, since no trouble of ours is a reason for the program to fail. */
int InitializeInjection(void)
{
	PL_KEEP_ERRNO;
	static bool started;

	if (!__atomic_exchange_n(&started, true, __ATOMIC_RELAXED) && pl_launches_wanted()) {
		pl_gpu_agent_started(PL_CUDA);
		pl_session_start();
	}
	return 1;
}

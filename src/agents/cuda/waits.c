#include "agents/cuda/waits.h"

#include "base/fork.h"
#include "base/vec.h"

/* Under PL_LOCK_GPU_AGENT. */
static PL_VEC(struct pl_dispatch *) waits;
static bool stopped;

struct pl_dispatch *pl_waits_begin(uint64_t call)
{
	PL_GUARD(PL_LOCK_GPU_AGENT);
	struct pl_dispatch *wait = stopped ? NULL : pl_gpu_wait_begin(PL_CUDA, call);

	if (!wait || pl_vec_push(&waits, wait) == 0)
		return wait;
	pl_launch_end(wait, PL_DISPATCH_WITHDRAWN);
	return NULL;
}

void pl_waits_end(struct pl_dispatch *wait)
{
	if (!wait)
		return;

	PL_GUARD(PL_LOCK_GPU_AGENT);

	for (size_t i = 0; i < waits.count; i++) {
		if (waits.items[i] == wait) {
			pl_vec_drop(&waits, i);
			pl_gpu_wait_end(wait);
			return;
		}
	}
}

void pl_waits_stop(void)
{
	PL_GUARD(PL_LOCK_GPU_AGENT);

	stopped = true;
	pl_vec_for_each(wait, &waits)
		pl_gpu_wait_end(*wait);
	waits.count = 0;
}

/* Stands for counters.c in a build with the headers of a CUPTI before 12.6. */
#include "agents/cuda/counters.h"

/* The command refuses NVIDIA's metrics in such a build, so none is ever wanted. */
bool pl_counters_init(void)
{
	return false;
}

void pl_counters_prepare(void)
{
}

void pl_counters_begin(struct pl_counters_turn *turn, CUcontext context)
{
}

void pl_counters_end(struct pl_counters_turn *turn, CUstream stream, struct pl_dispatch *record)
{
}

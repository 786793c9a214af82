/*
 * ROCm has no hook for tools, so its functions have to be hidden by a preloaded library, in every
 * process that might call them. That library is this stub, which does nothing until the first call
 * of HIP or roctx, and only then loads the agent for it.
 */
#pragma once

#include "agents/hip/api.h"
#include "base/util.h"

/* clang-format off */
#define ROCTX_INTERPOSED(X) \
	X(roctxRangePushA) X(roctxRangePop) X(roctxRangeStartA) X(roctxRangeStop) \
	X(roctxProfilerPause) X(roctxProfilerResume)
/* clang-format on */

/* The function of HIP or roctx that the program would call if the stub were not there, or NULL. */
void *pl_find_hidden(const char *name);

/* Whether the function lies in the stub or in an agent. */
PL_HIDDEN bool pl_is_ours(const void *function);

/*
 * A function that is not ours, from a loaded library or its dependencies. If there is one, the
 * library stays loaded for good: we keep the pointer, and the agent keeps events of the runtime.
 */
PL_HIDDEN void *pl_find_in_library(const char *path, const char *name);

/* Loads an agent from the stub's folder, and gives one of its functions or NULL. */
void *pl_find_in_agent(const char *agent, const char *name);

/* The HIP agent has this. It gives its stand-in for a function of the runtime, or that function. */
void *pl_hip_stand_in_for(void *function);

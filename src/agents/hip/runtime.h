/* The program's HIP runtime, and how the agent calls it without being noticed. */
#pragma once

#include "agents/hip/api.h"
#include "base/util.h"

/* The runtime's functions. Those that it lacks are NULL. */
struct pl_hip_runtime {
#define MEMBER(name) __typeof__(name) *(name);
	HIP_USED(MEMBER)
	HIP_OPTIONAL(MEMBER)
	HIP_ALL_INTERPOSED(MEMBER)
#undef MEMBER
	bool observed; /* A collector is there, and the runtime has all of HIP_USED. */
};

/* It never gives NULL. Nothing is looked up before the program's first call of HIP. */
const struct pl_hip_runtime *pl_hip(void);

/* Passes a call on to the runtime. */
#define PL_HIP_NEXT(name, ...) (pl_hip()->name ? pl_hip()->name(__VA_ARGS__) : HIP_NOT_SUPPORTED)

/* A thread's errno and its last error of HIP, which the agent's own calls must not change. */
struct pl_hip_errors {
	int system;
	int hip;
};

struct pl_hip_errors pl_hip_save_errors(void);
void pl_hip_restore_errors(const struct pl_hip_errors *saved);

/*
 * For a block that calls the runtime. HIP's last error can be cleared but not set, and in older
 * runtimes every call overwrites it. So such a block belongs just before a call of the program's,
 * or after one that has succeeded, and never after one that has failed.
 */
#define PL_HIP_KEEP_ERRORS                     \
	const struct pl_hip_errors kept_errors \
		__attribute__((cleanup(pl_hip_restore_errors), unused)) = pl_hip_save_errors()

/* The program's HIP runtime, and how the agent calls it without being noticed. */
#pragma once

#include "agents/hip/api.h"
#include "base/util.h"

/* What the runtime lacks is NULL. */
struct pl_hip_runtime {
#define MEMBER(name) __typeof__(name) *(name);
	HIP_USED(MEMBER)
	HIP_INTERPOSED(MEMBER)
	HIP_ALSO_INTERPOSED(MEMBER)
#undef MEMBER
	bool observed; /* there is a collector, and all of HIP_USED */
};

/* Never NULL. Nothing is looked up before the program's first call of HIP. */
const struct pl_hip_runtime *pl_hip(void);

/* Passes a call on. */
#define PL_HIP_NEXT(name, ...) (pl_hip()->name ? pl_hip()->name(__VA_ARGS__) : HIP_NOT_SUPPORTED)

/* What a thread could see of the agent's calls. */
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

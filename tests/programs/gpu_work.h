/*
 * GPU work for gpu_callers.c and for Python. gpu_work_opencl.c does it on a device, and
 * gpu_work_planted.c only notes it, as an agent would. Both give its nanoseconds.
 */
#pragma once

#include <stdint.h>

/* `name` is "usual" or "rare". The time grows with the steps. */
uint64_t run_kernel(const char *name, unsigned int steps);

uint64_t upload(void);

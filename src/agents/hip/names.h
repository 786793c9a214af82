/* The names of kernels, by the host address or the module's handle with which they are launched. */
#pragma once

#include "base/util.h"

/* Copies the name. A handle that is used again gets the new one. Keeps errno. */
void pl_hip_name_kernel(const void *kernel, const char *name);

/* Gives the kernel's name as a text of the channel, or 0. */
uint64_t pl_hip_kernel_text(const void *kernel);

/* Asks about NVIDIA's metrics in a process of its own, since CUPTI can crash on a bad name. */
#pragma once

#include "base/util.h"

/* Fails, naming a metric, unless a GPU of this machine has them all. */
int pl_cuda_metrics_check(const char *const *metrics, size_t count);

/* Lines of a name, a tab and a description, for the caller to free. NULL with a message. */
char *pl_cuda_metrics_list(void);

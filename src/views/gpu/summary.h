/* The lines of the summary that say how much the GPUs were idle, and why. */
#pragma once

#include "views/table.h"

/* Finding the gaps holds all rows in memory, and a summary comes unasked at the end of a job. */
#define PL_MOST_SUMMARY_GPU_ROWS 10000000

/* It puts nothing if no device has worked in the window. Several devices are summed. */
int pl_put_gpu_summary(struct pl_profile *profile, struct pl_outlet *outlet);

/* GPU time as samples: each kernel and copy is one more frame on the stack that launched it. */
#pragma once

#include "profile/slices.h"

#define PL_GPU_MODULE "[gpu]"	    /* that of the kernels */
#define PL_REGION_MODULE "[region]" /* that of the frames that stand for regions */

/* The part of pl_profile_load_samples() for PL_GPU_TIME, once the stacks are loaded. */
int pl_load_gpu_samples(struct pl_profile *profile, pl_sample_test *keep, void *data,
			struct pl_samples *samples);

/* The part of pl_profile_each_part() for PL_GPU_TIME. Each kernel and copy is one. */
int pl_each_gpu_part(struct pl_profile *profile, pl_part_visitor *visit, void *data);

/* Puts the path of each sample's region outside its stack. */
int pl_add_region_frames(struct pl_profile *profile, struct pl_samples *samples);

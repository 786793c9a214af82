/*
 * Reading the GPU kernels of a profile. The record that a visitor gets lasts for the call. A launch
 * is in the profile's window if the kernel ran there, or, having no times, was launched there.
 */
#pragma once

#include "profile/profile.h"

typedef int pl_kernel_visitor(const struct pl_kernel_record *kernel, void *data);
typedef int pl_dispatch_visitor(const struct pl_dispatch_record *dispatch, void *data);
typedef int pl_copy_visitor(const struct pl_copy_record *copy, void *data);

/* The busiest first. The total time of a kernel is that which lies in the window. */
int pl_profile_each_kernel(struct pl_profile *profile, pl_kernel_visitor *visit, void *data);

/* Gives the overview's `nr_devices` records, by id. They last with the profile. */
int pl_profile_devices(struct pl_profile *profile, const struct pl_device_record **devices);

/* Counts the times that a process has switched the capture of its GPU work off. */
int pl_profile_count_pauses(struct pl_profile *profile, uint64_t *count);

/* By time, they come in the order of launch. */
int pl_profile_each_dispatch(struct pl_profile *profile, enum pl_order order,
			     pl_dispatch_visitor *visit, void *data);

/* The same for copies and fills. */
int pl_profile_each_copy(struct pl_profile *profile, enum pl_order order, pl_copy_visitor *visit,
			 void *data);

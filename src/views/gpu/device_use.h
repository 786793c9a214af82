/*
 * How a device has spent the time from its first work to its last, as far as that lies in the
 * window. Each moment is busy, or else paused, or else unknown, or else idle.
 */
#pragma once

#include "profile/gpu_times.h"
#include "views/gpu/periods.h"

struct pl_device_use {
	const struct pl_device_record *device;
	const struct pl_gpu_work *work; /* all of the run, in the order of start */
	size_t nr_work;
	struct pl_period span;
	pl_periods kernels, copies, idle;
	uint64_t busy_ns;
	uint64_t paused_ns;  /* A process that uses the device had switched its capture off. */
	uint64_t unknown_ns; /* Work that has no times may have run. */
	uint64_t nr_timed, nr_untimed; /* The first counts the whole run, the second the window. */
	enum perfloom_quality busy_quality, idle_quality;
};

typedef int pl_device_visitor(const struct pl_device_use *use, void *data);

/* Loads the work and the pauses into `times`, and visits each device that has work in the run. */
int pl_each_device_use(struct pl_profile *profile, struct pl_gpu_times *times,
		       pl_device_visitor *visit, void *data);

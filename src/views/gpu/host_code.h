/* Names the functions in which the launching threads were while a device was idle. */
#pragma once

#include "views/gpu/causes.h"

/* The periods in which a device was idle for want of a thread's next launch, outside its waits. */
typedef PL_MAP(struct pl_host_time {
	struct {
		uint32_t device_id, thread_id;
	} key;
	pl_periods periods;
	pl_periods gaps; /* those that the periods lie in */
	enum perfloom_quality quality;
}) pl_host_times;

/* Adds all that time to the causes. What no sample explains is host code with no name. */
int pl_blame_host_code(struct pl_profile *profile, const pl_host_times *times,
		       struct pl_idleness *idleness);

/* Whether the profile has samples that can name such functions. */
bool pl_can_name_host_code(const struct pl_overview *overview);

/*
 * Which samples are of a wait for a GPU. The names in a stack often do not tell, as runtimes are
 * stripped and their entry points leave the stack by a jump. But the agents time each such call. So
 * that much of the thread's samples inside the runtime becomes `gpu-wait`, running or not.
 */
#pragma once

#include "views/activities.h"
#include "views/filter.h"

/*
 * Loads the samples that pass the filter, and the setting of each stack, indexed by id. A sample
 * of which only a part is such a wait is split; the new record has no id. The caller frees both,
 * also after a failure.
 */
int pl_load_activities(struct pl_profile *profile, const struct pl_filter *filter,
		       struct pl_samples *samples, struct pl_setting **settings);

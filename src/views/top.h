/* One picture of `perfloom top`. */
#pragma once

#include "views/table.h"

/*
 * Writes up to `height` lines on the profile's window: where the time went, and then the busiest
 * processes, activities and functions.
 */
int pl_put_top(struct pl_profile *profile, struct pl_filter filter, size_t height,
	       struct pl_outlet *outlet);

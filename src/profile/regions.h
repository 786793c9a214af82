/* Reading the regions of a profile. The record that a visitor gets lasts for the call. */
#pragma once

#include "profile/profile.h"

#define PL_MAX_REGION_EVENTS (PERFLOOM_MAX_EVENTS + 1)

typedef int pl_region_visitor(const struct pl_region_record *region, void *data);
typedef int pl_use_visitor(const struct pl_use_record *use, void *data);
typedef int pl_span_visitor(const struct pl_span_record *span, void *data);
typedef int pl_last_region_visitor(const struct pl_last_region_record *last, void *data);

/* By id, with no gaps. */
int pl_profile_each_region(struct pl_profile *profile, pl_region_visitor *visit, void *data);

/*
 * These go by process and then by thread. Uses then go by region, and spans by time, unless
 * the longest of all are to come first. A span is in
 * the profile's window if any part of it is.
 */
int pl_profile_each_use(struct pl_profile *profile, pl_use_visitor *visit, void *data);
int pl_profile_each_span(struct pl_profile *profile, enum pl_order order, pl_span_visitor *visit,
			 void *data);
int pl_profile_each_last_region(struct pl_profile *profile, pl_last_region_visitor *visit,
				void *data);

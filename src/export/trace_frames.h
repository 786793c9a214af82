/* The samples of a trace, and their stacks as a tree of functions, in which a wait is a leaf. */
#pragma once

#include "views/activities.h"
#include "views/filter.h"

struct pl_trace_frame {
	struct {
		uint32_t parent_id;
		uint32_t function_id; /* It is 0 for a wait. */
		const char *reason;   /* It is NULL for a function. */
		uint64_t activity;    /* of a wait */
	} key;
	uint32_t depth; /* An outermost frame has 1. */
	uint32_t place; /* In this order, a frame is followed by all that it calls. */
};

struct pl_trace_frames {
	struct pl_samples samples;
	PL_MAP(struct pl_trace_frame) tree;
	uint32_t *leaves; /* The id of each sample's innermost frame, by the sample's index. */
};

/* Fails as pl_filter_samples() does. Free the frames also after a failure. */
int pl_trace_frames_load(struct pl_profile *profile, const struct pl_filter *filter,
			 struct pl_trace_frames *frames);
void pl_trace_frames_free(struct pl_trace_frames *frames);

static inline const struct pl_trace_frame *pl_trace_frame_at(const struct pl_trace_frames *frames,
							     uint32_t id)
{
	return &frames->tree.items[id - 1];
}

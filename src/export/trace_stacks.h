/* What each thread did over time, as slices of a trace: a bar for each function of its stacks. */
#pragma once

#include "export/trace_events.h"
#include "views/filter.h"

/* The threads of a trace. An id is that in the profile, of a thread that passes the filter. */
struct pl_trace_threads {
	struct pl_window (*life_of)(uint32_t thread_id, void *data);
	/* Opens a further track, whose name is the thread's and then `what`. */
	int (*add_track)(uint32_t thread_id, const char *what, struct pl_trace_track *track,
			 void *data);
	void *data;
};

/* Without --time it draws all that the profile has, which may be nothing. */
int pl_trace_stacks(struct pl_profile *profile, const struct pl_filter *filter,
		    const struct pl_trace_threads *threads, struct pl_trace_file *file);

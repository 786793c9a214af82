/* Writes the JSON of Chrome's trace format, one event to a line. */
#pragma once

#include "profile/profile.h"
#include "views/json.h"

/* Chrome ties an arrow only to slices of the arrow's own category, which is this. */
#define PL_TRACE_GPU_CATEGORY "gpu"

struct pl_trace_file {
	FILE *out;
	uint64_t nr_events, nr_slices;
	struct pl_line line; /* The owner of the file frees it. */
};

/* A row of the viewer. A `tid` of 0 stands for the process itself. */
struct pl_trace_track {
	uint64_t pid, tid;
};

int pl_trace_begin(struct pl_trace_file *file, const struct pl_overview *overview);
void pl_trace_end(struct pl_trace_file *file);

int pl_trace_name(struct pl_trace_file *file, struct pl_trace_track track, const char *name);

/* A slice is a bar on a track. This takes over `args`, which may be NULL for none. */
int pl_trace_slice(struct pl_trace_file *file, struct pl_trace_track track, const char *category,
		   const char *name, uint64_t start_ns, uint64_t end_ns, json_t *args);

/* One end of the arrow from a launch to its kernel. It attaches to the track's slice at `ns`. */
int pl_trace_arrow_end(struct pl_trace_file *file, struct pl_trace_track track, bool is_head,
		       uint64_t id, uint64_t ns);

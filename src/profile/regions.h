/* The regions of a profile. Records that a visitor gets last for the call. */
#pragma once

#include "profile/profile.h"

#define PL_MAX_REGION_EVENTS (PERFLOOM_MAX_EVENTS + 1)

/* One path of names, for all threads. A parent's id is lower than its children's, and 0 at the top.
 */
struct pl_region_record {
	uint64_t id;
	uint64_t parent_id;
	const char *name;
};

/* What readers are told about the thread of a record. */
struct pl_thread_label {
	uint64_t process_id;
	uint64_t pid;
	uint64_t tid;
	const char *command;
	const char *name;
	uint64_t rank;
	const char *host;
};

/* What a thread has spent in a region. After an exec it can have a second such record. */
struct pl_use_record {
	uint64_t region_id;
	uint64_t thread_id;
	uint64_t calls;
	uint64_t open;
	uint64_t wall_ns;
	uint64_t self_wall_ns;
	const struct pl_figure *wholes; /* for each of the regions' events */
	const struct pl_figure *selves;
	struct pl_thread_label thread;
};

/* One call, on the timeline. */
struct pl_span_record {
	uint64_t thread_id;
	uint64_t region_id;
	uint64_t start_ns;
	uint64_t end_ns; /* unknown if it never ended */
	const char *name;
	struct pl_thread_label thread;
};

/* A region that was open when its process died. The innermost of a thread comes first. */
struct pl_frame_record {
	uint64_t thread_id;
	uint64_t region_id;
	uint64_t open_ns;
	bool leaving;
	uint64_t unrecorded;
	const char *name;
	struct pl_thread_label thread;
};

/* Ids count from 1. */
void pl_profile_add_region_event(struct pl_profile *profile, uint64_t id,
				 const struct pl_event_record *event);
void pl_profile_add_region(struct pl_profile *profile, const struct pl_region_record *region);
void pl_profile_add_span(struct pl_profile *profile, const struct pl_span_record *span);
void pl_profile_add_frame(struct pl_profile *profile, const struct pl_frame_record *frame);

/* `event_ids` says which event each figure is of; 0 leaves one out. */
void pl_profile_add_use(struct pl_profile *profile, const struct pl_use_record *use,
			const uint64_t *event_ids, size_t count);

typedef int pl_region_visitor(const struct pl_region_record *region, void *data);
typedef int pl_use_visitor(const struct pl_use_record *use, void *data);
typedef int pl_span_visitor(const struct pl_span_record *span, void *data);
typedef int pl_frame_visitor(const struct pl_frame_record *frame, void *data);

/* By id, with no gaps. */
int pl_profile_each_region(struct pl_profile *profile, pl_region_visitor *visit, void *data);

/* These go by process and then by thread. Uses then go by region, and spans by time. */
int pl_profile_each_use(struct pl_profile *profile, pl_use_visitor *visit, void *data);
int pl_profile_each_span(struct pl_profile *profile, pl_span_visitor *visit, void *data);
int pl_profile_each_frame(struct pl_profile *profile, pl_frame_visitor *visit, void *data);

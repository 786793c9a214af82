/* What the agent does around the program's calls. All of it keeps errno and HIP's last error. */
#pragma once

#include "agents/hip/timers.h"

/* A kernel, a copy or a fill that the program puts on a stream. */
struct pl_hip_launch {
	enum pl_work_kind kind;
	uint64_t bytes; /* The size of a copy or a fill. */
	const void *kernel;
	const char *name; /* A name for what is no registered kernel, such as a graph; or NULL. */
	uint64_t grid[3]; /* The size of the grid, in work-items. */
	struct hip_dim3 block;
	size_t shared; /* The local memory that the launch adds to the kernel's own. */
	hip_stream stream;
	bool unknown_stream;
	/* The rest is zero at first. */
	struct pl_dispatch *record;
	struct pl_hip_timer *timer;
};

/* In the functions that end in _spt, either default stream means the thread's own stream. */
static inline hip_stream pl_hip_per_thread(hip_stream stream)
{
	return stream && stream != HIP_STREAM_LEGACY ? stream : HIP_STREAM_PER_THREAD;
}

/*
 * False if the call is only to be passed on, as when the runtime calls one of its own entry points.
 * Otherwise pl_hip_leave() has to follow, and the functions below go between the two.
 */
bool pl_hip_enter(void);
void pl_hip_leave(void);

/*
 * Gives false if the launch gets no row, as when it only adds to a graph. pl_hip_launch_end() may
 * still be called then.
 */
bool pl_hip_launch_begin(struct pl_hip_launch *launch);
void pl_hip_launch_end(struct pl_hip_launch *launch, int error);

/* Records a launch that has failed before its kernel was named. */
void pl_hip_launch_refused(const struct pl_hip_launch *launch, int error);

/* Notes that the thread waits in the function `call`, until pl_gpu_wait_end(). */
struct pl_dispatch *pl_hip_wait_begin(const char *call);

/* Collects the times of launches, after the program has waited for a device with success. */
void pl_hip_synchronized(void);

void pl_hip_before_reset(void);

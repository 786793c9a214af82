/* When the GPUs worked, and when threads waited for them, in memory and for the whole run. */
#pragma once

#include "base/names.h"
#include "profile/profile.h"

/* A kernel, copy or fill that has not failed. There may be millions, so it is kept small. */
struct pl_gpu_work {
	uint64_t launch_ns;
	uint64_t start_ns, end_ns; /* Both are the time of the launch if it is not timed. */
	uint32_t name_id, thread_id, device_id;
	uint32_t queue : 30, is_copy : 1, is_timed : 1;
};

/* A thread's call that waited for a GPU, or a pause of a process's capture. */
struct pl_gpu_interval {
	uint64_t start_ns, end_ns; /* One that never ended lasts as long as its owner. */
	const char *call;	   /* Equal names are at one address. NULL for a pause. */
	uint32_t owner_id;	   /* the thread of a wait, or the process of a pause */
	uint32_t region_id;
};

typedef PL_VEC(struct pl_gpu_interval) pl_gpu_intervals;

struct pl_gpu_times {
	PL_VEC(struct pl_gpu_work) work; /* by device, and then by start */
	pl_gpu_intervals waits, pauses;	 /* by owner, and then by start */
	struct pl_names texts;
};

/* Each fills its part. Free the times also after a failure. */
int pl_profile_load_gpu_work(struct pl_profile *profile, struct pl_gpu_times *times);
int pl_profile_load_gpu_waits(struct pl_profile *profile, struct pl_gpu_times *times);
int pl_profile_load_gpu_pauses(struct pl_profile *profile, struct pl_gpu_times *times);
void pl_gpu_times_free(struct pl_gpu_times *times);

/* Marks, by their ids, the stacks from which a kernel or copy was launched. */
int pl_profile_mark_launch_stacks(struct pl_profile *profile, bool *marks);

/* Gives the index of the first interval that is neither of a lower owner nor over by `ns`. */
size_t pl_find_gpu_interval(const pl_gpu_intervals *intervals, uint32_t owner_id, uint64_t ns);

/* That of the kernel, or the direction of the copy. */
const char *pl_gpu_work_name(const struct pl_profile *profile, const struct pl_gpu_times *times,
			     const struct pl_gpu_work *work);

/* These take the ids of loaded work. A process that outlived the run ends with it. */
uint32_t pl_profile_process_of(const struct pl_profile *profile, uint64_t thread_id);
const struct pl_device_record *pl_profile_device(const struct pl_profile *profile, uint32_t id);
uint64_t pl_profile_process_end(const struct pl_profile *profile, uint32_t id);

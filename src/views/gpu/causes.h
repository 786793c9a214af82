/* Why a device ran no kernel: its idle time, and the time in which it only copied, by cause. */
#pragma once

#include "views/activities.h"
#include "views/gpu/device_use.h"

enum pl_cause_kind {
	PL_CAUSE_HOST,	  /* The thread that launched the next work was in its own code. */
	PL_CAUSE_RUNTIME, /* It was in the GPU's runtime, and not waiting for the device. */
	PL_CAUSE_WAIT,	  /* It had let the queue run empty, by waiting for the device. */
	PL_CAUSE_LAUNCH,  /* The work had been launched, and had not started. */
	PL_CAUSE_COPY,
};

/* The texts are NULL where they do not apply or are unknown. Equal ones are at one address. */
struct pl_cause_key {
	uint32_t device_id;
	enum pl_cause_kind kind;
	const char *name;   /* a function, a waiting call, the work that was late, or a direction */
	const char *caller; /* of the function */
};

struct pl_cause {
	struct pl_cause_key key;
	uint64_t ns;
	enum perfloom_quality quality;
	uint64_t count; /* of the gaps; for a function, of those that it has most of */
	/* Its parts of one gap count as one period, which starts with the first of them. */
	struct pl_period longest, latest;
	uint64_t latest_gap_ns; /* the start of the gap that `latest` is in */
	struct pl_doing doing;	/* what a function mostly did, if it has a name */
	uint64_t doing_ns;
};

struct pl_device_sums {
	const struct pl_device_record *device;
	uint64_t busy_ns, idle_ns, kernel_ns, paused_ns, unknown_ns;
	bool is_timed; /* Some of its work has times. */
	enum perfloom_quality idle_quality;
};

typedef PL_MAP(struct pl_cause) pl_cause_map;

struct pl_idleness {
	PL_MAP(struct keyed_sums {
		uint32_t key; /* the id of the device */
		struct pl_device_sums sums;
	})
	devices;
	pl_cause_map causes;
	struct pl_gpu_times times;
	struct pl_names texts;
};

/* Free the result also after a failure. Its texts also need the profile. */
int pl_find_idleness(struct pl_profile *profile, struct pl_idleness *idleness);
void pl_idleness_free(struct pl_idleness *idleness);

/* Counts a part of the gap that starts at `gap_ns`. It leaves the cause's time as it is. */
void pl_count_part(struct pl_cause *cause, uint64_t gap_ns, struct pl_period part);

/* The quality of what is said of one gap, which work with no times does not spoil. */
static inline enum perfloom_quality pl_quality_of_gap(const struct pl_cause *cause)
{
	return cause->quality == PERFLOOM_ESTIMATED ? cause->quality : PERFLOOM_MEASURED;
}

/* Puts the costliest first, after which the map can no longer be searched. */
void pl_sort_causes(pl_cause_map *causes);

/* Gives a phrase such as "wait in clFinish" for the caller to free, or NULL without memory. */
char *pl_describe_cause(const struct pl_cause_key *key);

/* Reading the call stacks of a profile. */
#pragma once

#include "base/names.h"
#include "base/stand_ins.h"
#include "profile/profile.h"

/*
 * Which samples to read: those of threads that ran, of those that waited, or both. Or the work of
 * GPUs, where a count is one of launches, and a weight their time on the device.
 */
enum pl_time {
	PL_DEFAULT_TIME, /* That of the view, and for the rest the same as PL_CPU_TIME. */
	PL_CPU_TIME,
	PL_WAIT_TIME,
	PL_WALL_TIME,
	PL_GPU_TIME,
};

static inline bool pl_time_has_waits(enum pl_time time)
{
	return time == PL_WAIT_TIME || time == PL_WALL_TIME;
}

/* Whether the weights are those of the event that was sampled. */
static inline bool pl_time_is_of_event(enum pl_time time)
{
	return time <= PL_CPU_TIME;
}

/* All of it, in memory and checked: every id leads somewhere. Item i has id i + 1. */
struct pl_samples {
	PL_VEC(struct pl_module_record) modules;
	PL_VEC(struct pl_function_record) functions;
	PL_VEC(struct pl_location_record) locations;
	PL_VEC(struct pl_stack_record) stacks;
	PL_VEC(struct pl_thread_label) threads;
	PL_VEC(struct pl_sample_record) samples; /* only those that were kept, so not by id */
	uint64_t count, weight;			 /* their sums */
	struct pl_names texts; /* the reasons of waits, and the names of added frames */
	/* Each sample of an exact profile has a count for each event after the one that weighs it.
	 */
	size_t nr_other_events;
	uint64_t *other_counts;
};

/* Event 0 is the one that weighs the samples. The order is that of pl_profile_load_counts(). */
static inline uint64_t pl_sample_value(const struct pl_samples *samples,
				       const struct pl_sample_record *sample, size_t event)
{
	if (!event)
		return sample->weight;
	if (!sample->counts_id)
		return 0;
	return samples
		->other_counts[(sample->counts_id - 1) * samples->nr_other_events + event - 1];
}

typedef bool pl_sample_test(const struct pl_sample_record *sample,
			    const struct pl_thread_label *thread, void *data);

/*
 * Loads the samples in the profile's window for which `keep` is true. The strings last as long as
 * the profile. Free the samples also after a failure.
 */
int pl_profile_load_samples(struct pl_profile *profile, enum pl_time time, pl_sample_test *keep,
			    void *data, struct pl_samples *samples);
void pl_samples_free(struct pl_samples *samples);

/* The events of which each stack has an amount. The first is the overview's `sampling.event`. */
struct pl_stack_events {
	size_t count;
	struct pl_event_record items[PERFLOOM_MAX_EVENTS + 1];
};

/* Makes another of an exact profile's events the overview's `sampling.event`. */
void pl_profile_weigh_by(struct pl_profile *profile, const struct pl_event_record *event);

/* Gives the freshly loaded samples of an exact profile their counts of these events. */
int pl_profile_load_counts(struct pl_profile *profile, const struct pl_stack_events *events,
			   struct pl_samples *samples);

typedef PL_VEC(struct pl_source_record) pl_source_records;

/* The paths last as long as the profile. */
int pl_profile_load_sources(struct pl_profile *profile, pl_source_records *sources);

struct pl_wait_name {
	char text[128];
};

/* Gives "[wait: REASON]", or "[wait]" if the reason is unknown or too long. */
struct pl_wait_name pl_name_wait(const char *reason);

/*
 * Puts a frame such as "[wait: read]" on the stack of each wait, for formats that have only stacks.
 */
int pl_add_reason_frames(struct pl_samples *samples);

/* Adds a function of no source, and a location in it. Gives the location's id, or an error. */
int pl_samples_add_location(struct pl_samples *samples, uint32_t module_id, const char *name);

static inline uint32_t pl_stack_function(const struct pl_samples *samples, uint32_t stack_id)
{
	return samples->locations.items[samples->stacks.items[stack_id - 1].location_id - 1]
		.function_id;
}

static inline bool pl_is_python(const struct pl_function_record *function)
{
	return strcmp(function->language, PL_PYTHON_LANGUAGE) == 0;
}

/* The source file that has a location's line, or empty. */
static inline const char *pl_location_file(const struct pl_samples *samples,
					   const struct pl_location_record *location)
{
	return *location->file ? location->file :
				 samples->functions.items[location->function_id - 1].file;
}

/* What pl_module_name() makes of the module's path; empty for a function of no module. */
const char *pl_function_module(const struct pl_samples *samples, uint32_t function_id);

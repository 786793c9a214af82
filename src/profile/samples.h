/* The call stacks of a profile. Ids count from 1 with no gaps, and 0 stands for none. */
#pragma once

#include "profile/profile.h"

/* Functions of no module that stand for something else. */
#define PL_CUT_FUNCTION "[cut]"	      /* the outer frames of a stack that was not whole */
#define PL_KERNEL_FUNCTION "[kernel]" /* all that runs in kernel mode */

struct pl_module_record {
	const char *path;
	const char *build_id; /* in hex, or empty */
};

/* One with no symbol is named MODULE+0xOFFSET. */
struct pl_function_record {
	uint32_t module_id;
	const char *name;
	const char *file; /* of its source, or empty */
};

/* A place in a function. */
struct pl_location_record {
	uint32_t function_id;
	uint32_t line;	 /* or 0 */
	uint64_t offset; /* in the module's file */
	bool inlined;	 /* into the frame that is its parent in a stack */
};

/* The innermost frame of a stack, on top of the stack of its callers, which has a lower id. */
struct pl_stack_record {
	uint32_t parent_id;
	uint32_t location_id;
};

/* All samples of one thread with one stack in one region. */
struct pl_sample_record {
	uint32_t thread_id;
	uint32_t stack_id;
	uint32_t region_id;
	uint64_t count;
	uint64_t weight; /* how much of the event they stand for */
};

/* Each gives the new id. */
uint32_t pl_profile_add_module(struct pl_profile *profile, const struct pl_module_record *module);
uint32_t pl_profile_add_function(struct pl_profile *profile,
				 const struct pl_function_record *function);
uint32_t pl_profile_add_location(struct pl_profile *profile,
				 const struct pl_location_record *location);
uint32_t pl_profile_add_stack(struct pl_profile *profile, struct pl_stack_record stack);

void pl_profile_add_sample(struct pl_profile *profile, const struct pl_sample_record *sample);
void pl_profile_add_sampling(struct pl_profile *profile, const struct pl_sampling_record *sampling);

struct pl_sampled_thread {
	uint64_t process_id, pid, tid;
	const char *command, *name;
	uint64_t rank;
};

/* All of it, in memory and checked: every id leads somewhere. Item i has id i + 1. */
struct pl_samples {
	PL_VEC(struct pl_module_record) modules;
	PL_VEC(struct pl_function_record) functions;
	PL_VEC(struct pl_location_record) locations;
	PL_VEC(struct pl_stack_record) stacks;
	PL_VEC(struct pl_sampled_thread) threads;
	PL_VEC(struct pl_sample_record) samples; /* those that pass the filter */
	uint64_t count, weight;			 /* their sums */
};

/* Zeros let all pass. */
struct pl_sample_filter {
	uint64_t pid, tid;
	const char *region; /* the name of one that was open, at any depth */
};

/* The strings last as long as the profile. Free the samples also after a failure. */
int pl_profile_load_samples(struct pl_profile *profile, const struct pl_sample_filter *filter,
			    struct pl_samples *samples);
void pl_samples_free(struct pl_samples *samples);

static inline uint32_t pl_stack_function(const struct pl_samples *samples, uint32_t stack_id)
{
	return samples->locations.items[samples->stacks.items[stack_id - 1].location_id - 1]
		.function_id;
}

/* The last part of the module's path; empty for a function of no module. */
const char *pl_function_module(const struct pl_samples *samples, uint32_t function_id);

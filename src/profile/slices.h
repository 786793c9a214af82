/* When the samples of some threads were taken, as far as the profile knows. */
#pragma once

#include "profile/samples.h"

/* A part of a sample record, as the profile has it. */
struct pl_sample_part {
	uint32_t id; /* of the record */
	bool is_wait;
	/* Those of a long wait or of a GPU's work. For a slice, both are its middle. */
	uint64_t start_ns, end_ns;
	uint64_t count, weight;
};

typedef int pl_part_visitor(const struct pl_sample_part *part, void *data);

/* Visits the parts in the window of the samples of one kind of time, in no order. */
int pl_profile_each_part(struct pl_profile *profile, enum pl_time time, pl_part_visitor *visit,
			 void *data);

/* The part of a sample record that lies in one slice of time, or in one long wait. */
struct pl_sample_slice {
	uint64_t start_ns, end_ns;
	double weight;
	uint32_t thread_id;
	uint32_t sample; /* an index into the loaded samples */
};

typedef PL_VEC(struct pl_sample_slice) pl_sample_slices;

/*
 * Loads the slices in the window, in the order of their threads, for the samples whose index is
 * marked in `wanted`. Those of a sample add up to the weight that it has now.
 */
int pl_profile_load_slices(struct pl_profile *profile, const struct pl_samples *samples,
			   const bool *wanted, pl_sample_slices *slices);

/* Gives those of one thread, as a list that borrows them. */
pl_sample_slices pl_slices_of_thread(const pl_sample_slices *slices, uint32_t thread_id);

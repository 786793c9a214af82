/*
 * Where on its track a batch of samples is drawn. A batch is what a thread did in one step of time,
 * or one long wait. It may be longer than its step, as a sample also stands for time before it. So
 * batches that would overlap are pushed apart, each by as little as can be.
 */
#pragma once

#include "base/vec.h"

struct pl_batch {
	double middle_us; /* where it belongs */
	uint64_t length_us;
	bool is_measured; /* It has times of its own, so the others make way for it. */
	size_t end;	  /* The caller's pieces of this batch come before that index. */
	uint64_t start_us;
};

typedef PL_VEC(struct pl_batch) pl_batches;

/* Sets each `start_us`, in the order of the list, from `from_us` on and if possible up to `to_us`.
 */
int pl_batches_place(pl_batches *batches, uint64_t from_us, uint64_t to_us);

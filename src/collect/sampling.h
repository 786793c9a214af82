/* What the two samplers share: the choice of event, the unwinder, and the count of each stack. */
#pragma once

#include "collect/run.h"
#include "unwind/unwind.h"

struct pl_sampling {
	struct pl_counter counter;
	const char *event;
	uint64_t period;    /* 0: the kernel adjusts it, to meet the frequency */
	uint64_t frequency; /* as asked for, or the highest that the kernel takes */
	bool by_signal;
	bool exact; /* no samples, but the count of each piece of code */
	struct pl_unwinder *unwinder;
	uint64_t count, weight, cut, lost;
	bool lost_more; /* than has been counted */
	bool throttled;

	struct pl_sample_tally *tallies; /* a hash table, at most half full */
	size_t nr_tallies, capacity;

	struct pl_sample_queue *queue; /* of the signal sampler */
	size_t nr_slots;
};

/* Sets run->sampling anew for the run's plan, if the options ask for samples. */
int pl_sampling_start(struct pl_run *run, bool have_perf_event);
void pl_sampling_free(struct pl_run *run);

int pl_sampling_add(struct pl_sampling *sampling, const struct pl_task *task,
		    const struct pl_capture *capture, uint64_t region_id, uint64_t weight);

int pl_sampling_store(struct pl_run *run);

/* The signal sampler. Before the launch, and then all that was sent before `until_ns`. */
int pl_signal_sampler_prepare(struct pl_run *run);
int pl_signal_sampler_drain(struct pl_run *run, uint64_t until_ns);

static inline struct pl_sampling *pl_kernel_sampling(const struct pl_run *run)
{
	return run->sampling && !run->sampling->by_signal && !run->sampling->exact ? run->sampling :
										     NULL;
}

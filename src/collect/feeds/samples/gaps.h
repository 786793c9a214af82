/*
 * For the kernel's sampler without privilege: finds the missed ticks of each thread, and witnesses
 * for them. kernel_time.h explains both.
 *
 * Switch records tell how long a thread has been on a CPU since its last sample, and so how many
 * ticks it has missed. While it misses many, its stack is copied from outside now and then, with no
 * stop and no signal, and searched for the system call that it is in.
 */
#pragma once

#include "collect/feeds/samples/sampling.h"

struct pl_gaps;

/* NULL if there is no memory. The sampling has to have a `kernel_time`. */
struct pl_gaps *pl_gaps_create(struct pl_sampling *sampling);
void pl_gaps_destroy(struct pl_gaps *gaps);

/* These have to come in order of time. `sp` is the stack pointer of the sample. */
int pl_gaps_switched(struct pl_gaps *gaps, const struct pl_task *task, enum pl_cpu_state state,
		     uint64_t time_ns);
int pl_gaps_execed(struct pl_gaps *gaps, const struct pl_task *task);
int pl_gaps_ended(struct pl_gaps *gaps, const struct pl_task *task);
int pl_gaps_sampled(struct pl_gaps *gaps, const struct pl_task *task,
		    const struct pl_sample *sample, uint64_t sp);

/* The same for a sample that is taken at every PL_FAULTS_PER_WITNESS-th page fault. */
int pl_gaps_faulted(struct pl_gaps *gaps, const struct pl_task *task,
		    const struct pl_sample *sample);

#define PL_FAULTS_PER_WITNESS 509

/* Catches up with the threads that are on a CPU, and looks at their stacks if that is due. */
int pl_gaps_drain(struct pl_gaps *gaps, uint64_t until_ns);

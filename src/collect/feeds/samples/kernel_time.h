/*
 * Gives time in the kernel to the user stacks that caused it, where the kernel cannot be sampled.
 *
 * A period of the sampler's timer that ends in the kernel gives no sample: it is a missed tick.
 * Those tell how much time there was, when, and in which region. Whose it was they do not tell, and
 * neither do the samples next to them, since a function that only makes long calls never gets one.
 * That comes from witnesses: stacks that were seen to enter the kernel. The ticks of a thread in a
 * region are shared among its witnesses there, and those left over stand under no caller.
 */
#pragma once

#include "collect/feeds/samples/sampling.h"

enum pl_tick_certainty {
	PL_TICK_SURE,
	PL_TICK_LIKELY,	  /* The thread has changed CPUs or timers, which shifts ticks about. */
	PL_TICK_DOUBTFUL, /* The timer was late, so a hypervisor may have had the CPU. */
};

enum pl_witness_kind {
	PL_SEEN_ON_STACK,  /* A copy of the running thread's stack held a call, live or stale. */
	PL_SEEN_ENTERING,  /* A sample was taken at a page fault, or as the kernel returned. */
	PL_SEEN_BY_CHANCE, /* A tick came just after a call. That favours short calls. */
};

struct pl_witness {
	enum pl_witness_kind kind;
	uint32_t region_id;
	uint32_t node;
	uint32_t caller; /* the node of the call that leads to the innermost function */
	uint64_t time_ns;
	uint64_t weight_ns; /* roughly how much time it stands for */

	/* For one that was seen on the stack, both about the time since the look before. */
	uint64_t kernel_ns;
	bool is_repeated; /* That look has found the same. */
};

/* Sets `sampling->kernel_time`. */
int pl_kernel_time_create(struct pl_sampling *sampling);
void pl_kernel_time_destroy(struct pl_kernel_time *self);

int pl_kernel_time_add_tick(struct pl_kernel_time *self, const struct pl_task *task,
			    uint64_t time_ns, uint32_t region_id, enum pl_tick_certainty certainty);

/* Makes a thread's ticks after a time doubtful. */
void pl_kernel_time_doubt(struct pl_kernel_time *self, const struct pl_task *task,
			  uint64_t time_ns);

int pl_kernel_time_add_witness(struct pl_kernel_time *self, const struct pl_task *task,
			       struct pl_witness witness);

/* Notes a sample in user mode, which is evidence that calls below its function may be stale. */
int pl_kernel_time_add_user(struct pl_kernel_time *self, const struct pl_task *task, uint32_t node);

/* These turn the ticks into samples: a thread's, all, or all if they have waited for long. */
int pl_kernel_time_settle(struct pl_kernel_time *self, const struct pl_task *task);
int pl_kernel_time_settle_all(struct pl_kernel_time *self);
int pl_kernel_time_settle_old(struct pl_kernel_time *self, uint64_t now_ns);

/* Tells the reader that these figures are estimates, if they matter. */
void pl_kernel_time_note(const struct pl_kernel_time *self);

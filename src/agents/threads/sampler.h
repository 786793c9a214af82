/* The signal sampler, a part of the threads agent. It copies the stack, and unwinds nothing. */
#pragma once

#include <perfloom.h>

#include "channel/queue.h"

/* These do nothing unless the collector has asked for samples. */
void pl_sampler_attach(struct pl_channel_header *channel);
void pl_sampler_start_thread(bool after_fork);
void pl_sampler_stop_thread(void);

/* The rest is async-signal-safe. */

extern struct pl_sampler {
	struct pl_queue queue; /* It has no head if the sampler is off. */
	pid_t pid;
	bool maps_sent; /* The collector has the mappings since the last library was unloaded. */
	uint64_t maps_sent_ns;
} pl_sampler PL_HIDDEN;

/* A thread's CPU time as the kernel's tick has accounted it, to the mode that it interrupted. */
struct pl_tick_times {
	uint64_t user_ns, kernel_ns;
};

extern PL_TLS struct pl_sampled_thread {
	uintptr_t stack_low, stack_high;
	struct pl_tick_times times; /* at its last sample */
} pl_sampled_thread PL_HIDDEN;

struct pl_tick_times pl_own_tick_times(void);

perfloom_overflow_fn pl_take_sample;

/* Before mappings go away: sends those that earlier samples may lie in. */
void pl_send_last_maps(void);

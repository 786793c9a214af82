/* The signal sampler, which is a part of the threads agent. It copies, and leaves unwinding to the
 * collector. */
#pragma once

#include <perfloom.h>

#include "channel/samples.h"

/* These do nothing unless the collector has asked for samples. */
void pl_sampler_attach(struct pl_channel *channel);
void pl_sampler_start_thread(bool after_fork);
void pl_sampler_stop_thread(void);

/* The rest is async-signal-safe. */

extern struct pl_sampler {
	struct pl_sample_queue *queue; /* NULL: off */
	uint64_t nr_slots;
	pid_t pid;
	bool maps_sent;	       /* since they last lost a library, */
	uint64_t maps_sent_ns; /* at this time */
} pl_sampler PL_HIDDEN;

extern PL_TLS struct pl_sampled_stack {
	uintptr_t low, high;
} pl_sampled_stack PL_HIDDEN;

perfloom_overflow_fn pl_take_sample;

/* Before mappings go away: sends those that earlier samples may lie in. */
void pl_send_last_maps(void);

/*
 * The kernel's sampler, standing by for the signal sampler.
 *
 * A command that runs Python gets the signal sampler, which alone takes Python's frames at the
 * instant of the native ones. But its agent does not reach every thread: not those of a static
 * program, or of one in a container that lacks it. The kernel's sampler takes those. Its timers
 * would double the cost for all other threads, and cannot be chosen by thread, so they run only
 * while they are needed.
 */
#pragma once

#include "collect/feeds/samples/sampling.h"
#include "collect/follow/follower.h"

/* Set the first two; the rest starts as zeros. */
struct pl_standby {
	struct pl_sampling *sampling;
	struct pl_perf_sampler *events;

	PL_MAP(struct pl_running_alone {
		uint32_t key; /* the id of a task that has no agent, and is on a CPU */
		uint64_t since_ns;
	})
	running;
	uint64_t unreached_ns; /* for how long such tasks have run lately */
	uint64_t checked_ns, needed_until_ns;
	bool is_on;
	bool has_wasted; /* A timer has run for a thread that has an agent. */
};

int pl_standby_switched(struct pl_standby *standby, const struct pl_task *task, bool is_on_cpu,
			uint64_t time_ns);

/* Turns the timers on or off. */
void pl_standby_review(struct pl_standby *standby, uint64_t now_ns);

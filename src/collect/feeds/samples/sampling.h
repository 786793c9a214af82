/*
 * The feed of samples. A sampler unwinds what it gets, and adds struct pl_sample here. They go on
 * to the writer's thread, where store.h sums them up and names their frames.
 */
#pragma once

#include "collect/feeds/feed.h"
#include "collect/feeds/samples/store.h"

enum pl_sampler_kind {
	PL_BY_KERNEL,
	PL_BY_SIGNAL,
	PL_BY_NOTHING, /* There are only waits. */
};

/* What to sample on, and how. */
struct pl_sampling_settings {
	enum pl_sampler_kind sampler;
	struct pl_counter counter;
	size_t slot; /* of that counter in the run's plan */
	const char *event;
	uint64_t period;    /* 0 if the kernel adjusts it, to meet the frequency */
	uint64_t frequency; /* as asked for, or the highest that the kernel takes */
	bool has_waits;
	bool signals_by_events; /* Else the signal sampler has only timers, at the kernel's tick. */
	bool has_standby; /* The kernel's sampler stands by for the signal sampler; see standby.h.
			   */
};

/* Fails with the reason if the run's options ask for what cannot be had. */
int pl_choose_sampling(const struct pl_run *run, struct pl_sampling_settings *settings);

/* Whether the signal sampler, with a standby, can do as well as the kernel's that was chosen. */
bool pl_may_sample_by_signal(const struct pl_run *run, const struct pl_sampling_settings *settings);

/* A timer skips periods that are shorter than this. */
#define PL_RELIABLE_PERIOD_NS (100 * NS_PER_US)

/* The start of each sampler's own struct. */
struct pl_sample_source {
	int (*drain)(struct pl_sample_source *source, uint64_t until_ns);
	void (*destroy)(struct pl_sample_source *source);
	uint64_t lost;
	bool lost_more; /* than it could count */
};

/* Where a thread was last seen running. All zeros if it never was. */
struct pl_last_sample {
	uint32_t node, region_id;
	uint64_t sp, time_ns;
	uint32_t whole_node; /* `node` with the kernel's frames on top */
};

struct pl_sampling {
	struct pl_feed feed;
	struct pl_sampling_settings settings;
	struct pl_unwinder *unwinder;
	struct pl_sample_source *source, *standby;
	struct pl_kernel_time *kernel_time;	/* NULL if the samples see the kernel themselves */
	struct pl_launch_reader *launch_stacks; /* NULL if GPU work gets no stacks */

	/* The sampler keeps these up to date. */
	uint64_t nr_thinned;	  /* samples whose weight has gone to a neighbour's stack */
	uint64_t throttled_ns;	  /* when the kernel last paused or resumed the samples, or 0 */
	uint64_t paused_until_ns; /* The same for a standby; UINT64_MAX while it is paused. */

	PL_VEC(struct pl_sample) batch;
	PL_VEC(struct pl_launch_stack) new_launch_stacks;
	struct pl_sample_store *store;
	uint64_t dropped; /* samples that the writer was too far behind for */
	uint64_t unsampled_weight;
	uint64_t late_ns;     /* the time of the last sample that has needed a late read, or 0 */
	uint64_t patience_ns; /* for how long after that the collector wakes for each sample */
	uint64_t counted_ns;  /* By this time the tasks' counts for the checkpoint had been read. */
	/* By the id of a task, less 1. */
	PL_VEC(struct pl_sampled_task {
		uint64_t weight;
		uint64_t written_off;	 /* of that, as not sampled since its last signal */
		uint64_t whole_until_ns; /* Up to this time the weight matches the task's count. */
		struct pl_last_sample last;
		uint32_t
			python_node; /* its innermost Python frame when it was last seen with one */
		uint64_t python_ns;
		bool has_agent;	 /* that samples it */
		bool has_exited; /* It has ended its Python process by exit(). */
		int crash_signal;
	})
	tasks;
};

/* `time_ns` is on CLOCK_MONOTONIC here. A node of 0 stands for lack of memory. */
int pl_sampling_add(struct pl_sampling *sampling, struct pl_sample sample);

/* A sampler calls it for each stack that it takes, as it arrives. */
int pl_sampling_saw(struct pl_sampling *sampling, const struct pl_sample *sample, uint64_t sp);

/* The same for any other stack that a thread was seen with, in case its process dies. */
int pl_sampling_saw_python(struct pl_sampling *sampling, uint32_t task_id, uint32_t node,
			   uint64_t time_ns);

/* The pointer lasts until a later task is asked for. NULL if there is no memory. */
struct pl_sampled_task *pl_sampled_task_of(struct pl_sampling *sampling, uint32_t task_id);

static inline bool pl_is_sampled_by_agent(const struct pl_sampling *sampling, uint32_t task_id)
{
	return task_id <= sampling->tasks.count && sampling->tasks.items[task_id - 1].has_agent;
}

static inline struct pl_last_sample pl_sampling_last(const struct pl_sampling *sampling,
						     const struct pl_task *task)
{
	return task->id <= sampling->tasks.count ? sampling->tasks.items[task->id - 1].last :
						   (struct pl_last_sample){ 0 };
}

/* Adds samples under PL_SITE_UNSAMPLED for what the tasks have counted beyond their samples. */
int pl_add_unsampled(struct pl_sampling *sampling);

/* Each sets `sampling->source`, also on failure. A standby comes second, and sets `standby`. */
int pl_start_kernel_sampler(struct pl_sampling *sampling);
int pl_start_signal_sampler(struct pl_sampling *sampling);

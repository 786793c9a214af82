/*
 * Following threads by their usage. A preloaded agent reports each thread's exact figures as it
 * ends. Polling /proc gives lower bounds for the threads that it cannot report. That is all that a
 * run without perf_event has, and the perf follower builds on it.
 */
#pragma once

#include "base/clock.h"
#include "collect/follow/follower.h"

#define LONGEST_TICK_NS (10 * NS_PER_MS)

/* Who has told of a task. Both followers keep this at the start of the task's `extra`. */
struct pl_sightings {
	uint64_t first_ns, last_ns; /* when polls have found it, or 0 */
	/* The part of an ended thread's CPU time that only perf_event has told. */
	uint64_t counted_ns;
	bool has_agent;	   /* as far as is known */
	bool is_execing;   /* It has said so, and is not the first thread. */
	bool is_accounted; /* The agent has reported its last figures. */
	bool has_records;  /* The kernel tells of its execs and its end. */
	bool is_covered;   /* It does so for all its descendants too, so no poll is needed. */
	/* A record has told of an exec of the task. */
	bool has_exec_record;
};

static inline struct pl_sightings *pl_sightings_of(const struct pl_task *task)
{
	return task->extra;
}

/* Raises the figures to what `usage` says. They are partial unless it is `final`. */
void pl_raise_figures(const struct pl_run *run, struct pl_figure *figures,
		      const struct pl_usage *usage, const struct pl_usage *baseline, bool final);

/*
 * An exec ends all threads but its caller, which takes the pid for its tid and keeps its own usage.
 * Unless that thread has said so, nothing tells which it was but its CPU time, `cpu_ns`. This gives
 * it, and ends the others.
 */
struct pl_task *pl_find_execer(struct pl_run *run, struct pl_process *process, uint64_t cpu_ns,
			       uint64_t time_ns);

/* The live thread that has announced an exec, or NULL. */
struct pl_task *pl_announced_execer(const struct pl_process *process);

/*
 * Whether the CPU times of a process and of its first thread show that another thread has execed.
 */
bool pl_hides_exec(const struct pl_run *run, const struct pl_process *process, uint64_t whole_ns,
		   uint64_t first_ns);

/* All zeros is a watch with no agent. */
struct pl_usage_watch {
	struct pl_queue queue;
	pl_report_list pending; /* reports whose time has not come yet */
	struct pl_queue arguments_queue;
	pl_arguments_list pending_arguments;
	uint64_t nr_rejected;
	uint64_t news_ns; /* when a report last came */
	uint64_t poll_ns, poll_cost_ns;
};

/* With perf_event to keep the counts, a job that has started nothing for a second is left alone
 * more. */
static inline bool pl_is_calm(const struct pl_run *run, const struct pl_usage_watch *watch,
			      uint64_t now_ns)
{
	return !run->perf_denial && now_ns > pl_max(watch->news_ns, run->start_ns) + NS_PER_S;
}

/* Has the command load the agent. The queue has no head if that cannot be done. */
int pl_ask_for_reports(struct pl_run *run, struct pl_usage_watch *watch);

static inline void pl_usage_watch_free(struct pl_usage_watch *watch)
{
	pl_vec_free(&watch->pending);
	pl_vec_for_each(message, &watch->pending_arguments)
		free(message->bytes);
	pl_vec_free(&watch->pending_arguments);
}

/* Applies the reports up to a time. */
int pl_take_reports(struct pl_run *run, struct pl_usage_watch *watch, uint64_t until_ns);

/* Whether a thread of the process has announced an exec, in a report that is yet to be applied. */
bool pl_has_pending_exec(const struct pl_usage_watch *watch, const struct pl_process *process);

/*
 * Whether the task is a first thread whose id another thread's exec may have taken over. Ask after
 * using that id: the exec is announced before it begins, so a no then holds for that use.
 */
bool pl_may_have_lost_id(const struct pl_usage_watch *watch, const struct pl_task *task);

/* Looks at every live process in /proc, and finds its threads and children. */
int pl_poll_proc(struct pl_run *run, const struct pl_usage_watch *watch, bool final);

/* Does so for one process. */
int pl_poll_process(struct pl_run *run, const struct pl_usage_watch *watch,
		    struct pl_process *process);

/* Looks at all as often as it can afford. */
int pl_poll_if_due(struct pl_run *run, struct pl_usage_watch *watch, uint64_t now_ns);

/* Does so for figures that are wanted now, unless that is too costly. Gives 1 if they are fresh. */
int pl_poll_if_cheap(struct pl_run *run, struct pl_usage_watch *watch);

/* Works out the usage of each process, and adds notes about what was missed. */
void pl_settle_usage(struct pl_run *run, const struct pl_usage_watch *watch);

/* What the command and the children that it waited for have used is known exactly, at the end. */
void pl_take_waited(struct pl_run *run, size_t slot);

/* The CPU time that so many threads may spend in starting and ending, outside their own counts. */
static inline uint64_t pl_usage_slack_ns(size_t nr_threads)
{
	return nr_threads * 100 * NS_PER_US;
}

/* What wait() has told of the command and of those that it waited for, from its exec on. */
static inline uint64_t pl_waited(const struct pl_run *run, enum pl_usage_field field)
{
	return pl_minus(run->waited.values[field], run->before_exec.values[field]);
}

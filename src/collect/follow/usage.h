/*
 * Following a process tree without perf_event. A preloaded agent reports each thread's exact
 * figures as it ends. Polling /proc gives lower bounds for the threads that it cannot report.
 */
#pragma once

#include "collect/follow/follower.h"

/* When polls have found a task, or 0. This follower keeps that in the task's `extra`. */
struct pl_sightings {
	uint64_t first_ns, last_ns;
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
 * Nothing tells which thread that was but its CPU time, `cpu_ns`. This gives it, and ends the
 * others.
 */
struct pl_task *pl_find_execer(struct pl_run *run, struct pl_process *process, uint64_t cpu_ns,
			       uint64_t time_ns);

/*
 * Whether the CPU times of a process and of its first thread show that another thread has execed.
 */
bool pl_hides_exec(const struct pl_run *run, const struct pl_process *process, uint64_t whole_ns,
		   uint64_t first_ns);

/* The collector's end of the threads agent. */
struct pl_agent_reports {
	struct pl_queue queue;
	pl_report_list buffer;
	uint64_t rejected;
};

/* Applies the reports that have arrived. */
int pl_take_reports(struct pl_run *run, struct pl_agent_reports *reports);

/* Looks at every live process in /proc, and finds its threads and children. */
int pl_poll_proc(struct pl_run *run, bool final);

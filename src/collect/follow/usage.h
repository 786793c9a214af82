/*
 * Following a process tree without perf_event. A preloaded agent reports each thread's exact
 * figures as it ends. Polling /proc gives lower bounds for the threads that it cannot report.
 */
#pragma once

#include "collect/run.h"

/* Raises the figures to what `usage` says. They are partial unless it is `final`. */
void pl_account(const struct pl_run *run, struct pl_figure *figures, const struct pl_usage *usage,
		const struct pl_usage *baseline, bool final);

void pl_process_end(struct pl_process *process, uint64_t time_ns);

/* Applies the agent's reports that have arrived. `buffer` is kept between calls. */
int pl_take_reports(struct pl_run *run, pl_report_list *buffer);

/* Looks at every live process in /proc, and finds its threads and children. */
int pl_poll_proc(struct pl_run *run, bool final);

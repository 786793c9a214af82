/* The events of a run: which of them are counted, and their totals. */
#pragma once

#include "collect/run.h"

/* Fills the run's plan from its options. */
int pl_plan_run(struct pl_run *run);

/* Gives the writer a row for each event that the machine lacks, and notes the reasons. */
void pl_write_lacking_events(struct pl_run *run);

/*
 * Gives the totals as of the last settling, with names that last as long as the run. `overview` is
 * that of the finished profile, which has the last word, or NULL while the run goes on.
 */
void pl_run_totals(const struct pl_run *run, const struct pl_overview *overview,
		   struct pl_totals *totals);

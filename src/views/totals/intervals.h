/* What a run has counted in each interval, written as the run goes on. */
#pragma once

#include "profile/totals.h"
#include "views/table.h"

/* All zeros is the start of a run. */
struct pl_intervals {
	struct pl_totals so_far; /* the sum of the intervals; its names are not to be used */
	bool has_untimed;	 /* The last interval holds counts that belong to earlier ones. */
};

/* Gives the part of the totals that is new since the last call. The parts add up to the totals. */
void pl_take_interval(struct pl_intervals *intervals, const struct pl_totals *totals,
		      struct pl_totals *part);

/* A table with a row for each interval. Set `outlet`, and leave the rest zero. */
struct pl_interval_table {
	struct pl_outlet outlet;
	struct pl_table table;
	struct pl_totals first; /* The columns follow from its events. */
	struct pl_overview
		of_metrics; /* It has only those, for the table to leave out equal rates. */
};

void pl_put_interval(struct pl_interval_table *table, const struct pl_totals *part,
		     uint64_t end_ns);

/* Ends the table, and frees it. `overview` is that of the run's profile, or NULL. */
int pl_finish_intervals(struct pl_interval_table *table, const struct pl_overview *overview);

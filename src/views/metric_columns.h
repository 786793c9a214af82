/* The metrics of a profile in its tables. */
#pragma once

#include "metrics/formula.h"
#include "views/human.h"

/* Words a value with its unit and its quality's mark, and notes the mark for the legend. */
struct pl_words pl_human_metric(struct pl_outlet *outlet, const char *unit,
				struct pl_metric_value value);

/* Adds the columns for a list of metrics. */
void pl_metric_columns(struct pl_table *table, const pl_metric_records *metrics);

/* Puts the cells of one of them. */
void pl_metric_cells(struct pl_table *table, const struct pl_metric_record *metric,
		     struct pl_metric_value value);

/* Gives a metric of the whole run. */
struct pl_metric_value pl_metric_of_run(const struct pl_overview *overview,
					const struct pl_metric_record *metric);

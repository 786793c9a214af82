/* The views of a profile, and the report that shows one of them or sums them up. */
#pragma once

#include <string.h>

#include "views/stack_events.h"
#include "views/table.h"
#include "views/window.h"

struct pl_view {
	const char *name;
	/* Declares the columns and puts the rows, the busiest first. */
	int (*fill)(struct pl_profile *profile, struct pl_table *table);
	bool groups;		/* It supports the query's `per`. */
	bool knows_time;	/* It can show a part of the run, for --from and --to. */
	bool of_stacks;		/* It sums up samples, and so supports the query's `filter`. */
	const char *how_to_get; /* Advice to show if it has no rows, or NULL. */
};

extern const struct pl_view pl_event_view, pl_process_view, pl_thread_view, pl_region_view,
	pl_span_view, pl_kernel_view, pl_dispatch_view, pl_function_view, pl_line_view,
	pl_module_view, pl_activity_view, pl_metric_view, pl_copy_view, pl_device_view,
	pl_idle_view;

/* Both lists end with NULL. */
extern const struct pl_view *const pl_views[];
extern const struct pl_format *const pl_formats[];

/* Fails, with ENOENT, if --from or --to is given and the view cannot honour them. */
int pl_check_view(const struct pl_view *view, struct pl_window window);

/* That of the numbers of samples in the profile's window. */
static inline enum perfloom_quality pl_quality_of_counts(const struct pl_overview *overview)
{
	bool is_drawn = overview->sampling.thinned && pl_window_is_set(overview->window);

	return pl_quality_of_sums(overview, pl_has_exact_samples(overview) ? PERFLOOM_EXACT :
					    is_drawn			   ? PERFLOOM_ESTIMATED :
									     PERFLOOM_MEASURED);
}

/*
 * If the query names no view, people get the summary. CSV and JSON get the metrics if there are
 * any, or else the processes; for a part of the run or a kind of time they get the functions.
 */
int pl_report(struct pl_profile *profile, const struct pl_query *query, struct pl_outlet *outlet);

/* What `stat` and `record` print: the intervals during a run, and the summary after it. */
#pragma once

#include "cli/stat_options.h"
#include "views/totals/intervals.h"
#include "views/totals/perf_lines.h"
#include "views/totals/repeats.h"

struct pl_stat_output {
	struct pl_listener listener;
	const struct pl_stat_options *options;
	struct pl_perf_lines lines; /* Its separator is NULL without -x. */
	char *text_path;	    /* of those lines, or NULL for stderr */
	struct pl_intervals intervals;
	struct pl_interval_table interval_table;
	struct pl_repeats runs;
	int first_status;
	char remark[192]; /* why the runs have ended early, or empty */
};

/* It opens the file for -x, so that no run is wasted on one that cannot be. Free it in any case. */
int pl_stat_output_init(struct pl_stat_output *output, const struct pl_stat_options *options);
void pl_stat_output_free(struct pl_stat_output *output);

/* Fails only if the file for -x could not be written. Stderr is no reason to hide a status. */
int pl_stat_output_finish(struct pl_stat_output *output, struct pl_profile *profile, bool quiet);

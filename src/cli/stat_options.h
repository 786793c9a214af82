/* The options of `stat` and `record`. */
#pragma once

#include "cli/cli.h"
#include "collect/collect.h"

struct pl_stat_options {
	struct pl_collect_options collect;
	struct pl_report_options report;
	PL_VEC(const char *) event_lists, metric_lists;
	const char *path;      /* of the profile, or NULL */
	const char *text_path; /* of the lines of -x, or NULL for stderr */
	const char *separator; /* of -x, or NULL */
	uint64_t interval_ns;
	unsigned int detail; /* how often -d was given */
	char *wished_events;
	bool all_cpus;
	bool appends;
	bool quiet;
	bool wants_lbr;
};

extern const char pl_stat_help[], pl_record_help[];

/* The options are those of `record` if `collect.frequency` is set. Free them in any case. */
int pl_take_stat_options(int argc, char **argv, struct pl_stat_options *options);
void pl_stat_options_free(struct pl_stat_options *options);

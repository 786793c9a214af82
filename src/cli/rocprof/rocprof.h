/* Planning and running the passes of the rocprof command. A pass is one run of the program. */
#pragma once

#include "cli/rocprof/input.h"
#include "collect/pmc.h"
#include "export/rocprof/rocprof.h"

/* It borrows from the jobs that it is planned from. */
struct pl_rocprof_pass {
	struct pl_rocprof_request request;
	pl_pmc_list counters;
	pl_strings preload;
	bool selected_regions;
	bool summary_to_stdout;
	bool list; /* List the counters first. */
	bool echo; /* Print the command in place of running it. */
	enum pl_rocprof_log_level log_level;
	pl_strings messages; /* They are for the user, before the program starts. */
};

typedef PL_VEC(struct pl_rocprof_pass) pl_rocprof_passes;

/*
 * Plans a pass for each job of the input, or one if it has none. The command line's settings
 * override the jobs'. Free the passes also after a failure.
 */
int pl_rocprof_plan(const struct pl_rocprof_job *command_line, const struct pl_rocprof_input *input,
		    pl_rocprof_passes *passes);

void pl_rocprof_passes_free(pl_rocprof_passes *passes);

/*
 * Runs the command for each pass and writes the files. It stops at the first that fails. With
 * several passes it also returns in child processes, which must exit.
 */
int pl_rocprof_run(char *const *command, pl_rocprof_passes *passes, int *status);

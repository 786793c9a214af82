/* What the files of the rocprof command share. */
#pragma once

#include "collect/pmc.h"
#include "export/rocprof.h"

/* A pass is one run of the program, with one list of counters. */
typedef PL_VEC(pl_pmc_list) pl_rocprof_passes;

/* The parsers add to what they are given, which the caller frees, also after a failure. */

/* Parses the bytes of an input file. An error's message starts with the line's number. */
int pl_rocprof_parse_input(const char *text, size_t size, pl_rocprof_passes *passes,
			   struct pl_rocprof_filter *filter);

/* Parses the value of --kernel-iteration-range, such as "[1, 2, [5-8]]". */
int pl_rocprof_parse_iterations(const char *text, pl_rocprof_ranges *ranges);

/*
 * Runs the command for each pass, of which there is at least one, and writes the files. It stops at
 * the first that fails. With several passes it also returns in child processes, which must exit.
 */
int pl_rocprof_run(char *const *command, const pl_rocprof_passes *passes, bool numbered,
		   struct pl_rocprof_request *request, int *status);

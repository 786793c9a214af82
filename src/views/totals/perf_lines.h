/* Totals in the fields of `perf stat -x`, for the scripts that read those. */
#pragma once

#include <stdio.h>

#include "profile/totals.h"

struct pl_perf_lines {
	FILE *file;
	const char *separator;
	/* The names that the user has typed, where those are not the events' own, such as "cs". */
	PL_VEC(struct pl_alias { char *name, *typed; })
	aliases;
};

/*
 * Writes a line for each event and metric. With `end_ns` other than 0 they are of an interval that
 * ends then. With `errors` they are means, each with its relative standard error, which may be NAN.
 */
void pl_put_perf_lines(const struct pl_perf_lines *lines, const struct pl_totals *totals,
		       uint64_t end_ns, const double *errors);

/* Writes a line that starts with '#', as perf's own comments do. */
void pl_put_perf_comment(const struct pl_perf_lines *lines, const char *label, const char *text);

/* rocprof's ways to write numbers and ranges. `label` names the setting in an error's message. */
#pragma once

#include "export/rocprof/filter.h"

/* As in "[1, 2, [5-8]]". */
int pl_rocprof_parse_iterations(const char *label, const char *text, pl_rocprof_ranges *ranges);

/* The rest of a "gpu:" line, as in "0, 2-3". */
int pl_rocprof_parse_gpus(const char *text, pl_rocprof_ranges *ranges);

/* The rest of a "range:" line, as in "3:9". */
int pl_rocprof_parse_range(const char *text, pl_rocprof_ranges *ranges);

/* DELAY:LENGTH:REPEATS, as in "0.5:2:1". */
int pl_rocprof_parse_period(const char *label, const char *text, uint64_t unit_ns,
			    struct pl_rocprof_period *period);

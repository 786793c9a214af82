/* Parses rocprof's input files. None of this opens a file, so it can be fuzzed. */
#pragma once

#include <jansson.h>

#include "cli/rocprof/settings.h"
#include "export/rocprof/filter.h"

#define PL_ROCPROF_LARGEST_INPUT (1 << 20)
#define PL_BYTE_ORDER_MARK "\xef\xbb\xbf"

struct pl_rocprof_input {
	PL_VEC(struct pl_rocprof_job) jobs;
	pl_strings stray_keys; /* Settings that stand beside the list of jobs, and so in none. */
	bool is_text;	       /* Its jobs are "pmc:" lines, and there may be none. */
	struct pl_rocprof_filter filter; /* From the other lines of a text, for all its jobs. */
};

/*
 * The ending of `name` tells the format, as it does for rocprofv3. An error's message starts with
 * the name and the place. Free the input also after a failure.
 */
int pl_rocprof_parse_input(const char *name, const char *bytes, size_t size,
			   struct pl_rocprof_input *input);

void pl_rocprof_input_free(struct pl_rocprof_input *input);

/* The rest serves pl_rocprof_parse_input(). An error's message starts with the place. */

/* Gives a new, empty job, which lasts until the next call. */
int pl_rocprof_add_job(struct pl_rocprof_input *input, struct pl_rocprof_job **job);

int pl_rocprof_parse_text(char *text, struct pl_rocprof_input *input);

/* Reads YAML as the JSON of the same shape, in which each scalar is a string or null. */
int pl_rocprof_parse_yaml(const char *text, json_t **document);

int pl_rocprof_take_jobs(json_t *document, struct pl_rocprof_input *input);

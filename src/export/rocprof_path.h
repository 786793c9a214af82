/* Where rocprofv3 puts its files. */
#pragma once

#include <time.h>

#include "base/util.h"

struct pl_rocprof_place {
	const char *folder; /* The value of -d, with its placeholders, or NULL. */
	const char *name;   /* The value of -o, with its placeholders, or NULL. */
	size_t pass;	    /* The N of the subfolder pmc_N/, or 0 for no subfolder. */
	const char *program;
	time_t start_time;
};

/* Gives the path of a process's files up to "_LAYOUT.csv", for the caller to free. */
int pl_rocprof_prefix(const struct pl_rocprof_place *place, uint64_t pid, char **prefix);

/* Where rocprofv3 puts its files. */
#pragma once

#include <time.h>

#include "base/util.h"

struct pl_rocprof_place {
	const char *folder; /* these two may have placeholders, and be NULL for the default */
	const char *name;
	size_t pass; /* for pmc_N/, or 0 */
	const char *program;
	time_t launch_time;
};

/* A process's path up to "_LAYOUT.csv", for the caller to free. Refuses an unknown placeholder. */
int pl_rocprof_prefix(const struct pl_rocprof_place *place, uint64_t pid, char **prefix);

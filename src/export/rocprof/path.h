/* Where rocprofv3 puts its files. */
#pragma once

#include <time.h>

#include "base/util.h"

/*
 * What the placeholders say of the command as a whole. rocprofv3 execs the program, so the parent
 * that it knows is that of the profiler, such as mpirun.
 */
struct pl_rocprof_origin {
	char *const *command;
	time_t start_time;
	pid_t parent;
	int nr_siblings; /* The parent's children, or 0 if the kernel does not list them. */
};

/* Call it before any fork. */
struct pl_rocprof_origin pl_rocprof_origin_of(char *const *command);

/* The three names can have placeholders, and can be NULL. */
struct pl_rocprof_place {
	const char *folder;  /* The value of -d. */
	const char *name;    /* The value of -o. */
	const char *summary; /* It follows the prefix in the name of the summary's file. */
	char subfolder[32];  /* Such as "pmc_1/", or empty. */
	struct pl_rocprof_origin origin;
};

/* Gives the path of a process's files up to "_LAYOUT.csv", for the caller to free. */
int pl_rocprof_prefix(const struct pl_rocprof_place *place, uint64_t pid, char **prefix);

/* The same for `summary`. `*name` is NULL if the summary has no file. */
int pl_rocprof_summary_name(const struct pl_rocprof_place *place, uint64_t pid, char **name);

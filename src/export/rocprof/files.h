/* Creates rocprofv3's files, in folders that other runs may write to at the same time. */
#pragma once

#include "base/names.h"
#include "export/rocprof/stats.h"
#include "views/table.h"

/* The files that start with one prefix: one for each layout that is wanted. */
struct pl_rocprof_output {
	char *paths[PL_ROCPROF_NR_LAYOUTS];
	FILE *streams[PL_ROCPROF_NR_LAYOUTS];
	bool renamed; /* Another run has files with the prefix, so these names have a pid added. */
	struct pl_rocprof_stats stats;
};

struct pl_rocprof_files {
	bool wanted[PL_ROCPROF_NR_LAYOUTS];
	struct pl_names prefixes;
	PL_VEC(struct pl_rocprof_output) outputs; /* Indexed by the id of the prefix, less 1. */
	size_t nr_open;
};

/* Says whether files could be made with this prefix, and leaves no trace. */
int pl_rocprof_check_prefix(const char *prefix);

/*
 * Gives the id of a prefix, or an error. The first call for a prefix makes its folders and files,
 * and later ones share them. If a file's name is taken, all the files get `pid` added to theirs.
 * `summary` is the end of the name of the summary's file, if that is wanted.
 */
int pl_rocprof_output_get(struct pl_rocprof_files *files, const char *prefix, const char *summary,
			  uint64_t pid);

/* The stream lasts until the next call on `files`. */
int pl_rocprof_stream(struct pl_rocprof_files *files, struct pl_rocprof_output *output,
		      enum pl_rocprof_layout layout, FILE **stream);

/* Closes all streams, and fails if any write has. */
int pl_rocprof_files_flush(struct pl_rocprof_files *files);

/* Tells the user which files were written. */
void pl_rocprof_files_tell(const struct pl_rocprof_files *files, const struct pl_outlet *outlet);

void pl_rocprof_files_free(struct pl_rocprof_files *files);

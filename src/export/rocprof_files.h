/* Making the files of a run, in folders that other runs write to at the same time. */
#pragma once

#include "base/paths.h"
#include "export/rocprof_rows.h"
#include "views/table.h"

/* The files that start with one prefix: one for each layout that is wanted. */
struct pl_rocprof_output {
	char *paths[PL_ROCPROF_NR_LAYOUTS];
	FILE *streams[PL_ROCPROF_NR_LAYOUTS];
	bool renamed;		 /* the prefix that was asked for was taken */
	struct pl_paths tallies; /* of struct pl_rocprof_tally, by kernel */
	uint64_t total_ns;
};

struct pl_rocprof_files {
	const bool *wanted;	 /* for each layout */
	struct pl_paths outputs; /* by the prefix that was asked for */
	size_t nr_open;
};

#define PL_ROCPROF_FILES(layouts)                        \
	((struct pl_rocprof_files){ .wanted = (layouts), \
				    .outputs.data_size = sizeof(struct pl_rocprof_output) })

/* Says whether files could be made with this prefix, and leaves no trace. */
int pl_rocprof_check_prefix(const char *prefix);

/*
 * The first call for a prefix makes its folders and files; later ones share them. If a name is
 * taken, all the files get `pid` added to theirs.
 */
int pl_rocprof_output_get(struct pl_rocprof_files *files, const char *prefix, uint64_t pid,
			  struct pl_rocprof_output **output);

/* The stream lasts until the next call on `files`. */
int pl_rocprof_stream(struct pl_rocprof_files *files, struct pl_rocprof_output *output,
		      enum pl_rocprof_layout layout, FILE **stream);

/* Closes all streams, and fails if any write has. */
int pl_rocprof_files_flush(struct pl_rocprof_files *files);

/* Names the files for people. */
void pl_rocprof_files_tell(const struct pl_rocprof_files *files, const struct pl_outlet *outlet);

void pl_rocprof_files_free(struct pl_rocprof_files *files);

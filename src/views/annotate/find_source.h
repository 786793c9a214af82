/* Finds a profile's source file on this machine, and tells whether it is still the same. */
#pragma once

#include "symbols/source.h"
#include "views/annotate/annotate.h"

struct pl_found_source {
	/* The later ones are the better. */
	enum pl_source_state {
		PL_SOURCE_MISSING,
		PL_SOURCE_CHANGED,
		PL_SOURCE_UNCHECKED, /* The profile has no checksum of it. */
		PL_SOURCE_NEWER, /* It is as in the run, but was newer than the code even then. */
		PL_SOURCE_SAME,
	} state;
	char *path;
	char *rival; /* Another file that fits as well, with other text. Neither is then taken. */
	struct pl_file_bytes file;
	pl_source_lines lines;
};

/* `records` are the profile's. Fails only for lack of memory. Free the source in any case. */
int pl_find_source(const pl_source_records *records, const char *path,
		   const pl_source_folders *folders, struct pl_found_source *source);
void pl_found_source_free(struct pl_found_source *source);

/* Writes the rows of `source`, and keeps the checksums of each file's lines for `location`. */
#pragma once

#include "base/names.h"
#include "profile/build.h"
#include "symbols/code.h"
#include "symbols/source.h"

/* All zeros is an empty one. */
struct pl_source_rows {
	struct pl_names paths;
	PL_VEC(struct pl_seen_source {
		bool is_written;
		uint32_t checksum;
		/* These are there until pl_source_rows_rest(). */
		bool is_open;
		struct pl_file_bytes file;
		pl_source_lines lines;
	})
	files; /* by the id of the path, less 1 */
	uint32_t nr_rows;
	uint64_t started_unix_ns; /* A Python source that is written later may not be what ran. */
};

/* Gives the checksum of a line, 0 if it is unknown, or -ENOMEM. */
int pl_source_rows_use(struct pl_source_rows *rows, struct pl_profile *profile,
		       const struct pl_code *code, const char *path, uint32_t line);

/* Closes the files. */
void pl_source_rows_rest(struct pl_source_rows *rows);

void pl_source_rows_free(struct pl_source_rows *rows);

/* What the parts of the profile code share: the handle, and thin wrappers of SQLite. */
#pragma once

#include <sqlite3.h>

#include "profile/profile.h"

#define PL_APPLICATION_ID 0x504c4f4d /* "PLOM" */
#define PL_FORMAT_VERSION 1

enum pl_insert {
	PL_INSERT_RUN,
	PL_INSERT_EVENT,
	PL_INSERT_PROCESS,
	PL_INSERT_THREAD,
	PL_INSERT_PROCESS_COUNT,
	PL_INSERT_THREAD_COUNT,
	PL_INSERT_NOTE,
	PL_NR_INSERTS,
};

struct pl_profile {
	sqlite3 *db;
	char *path; /* NULL for a new profile */

	sqlite3_stmt *inserts[PL_NR_INSERTS];
	size_t nr_events_written;
	int write_error; /* SQLite's */

	struct pl_overview overview;
	PL_VEC(char *) strings;
};

extern const char pl_profile_schema[];

/* Turns the database's last error into ours. */
int pl_profile_fail(const struct pl_profile *profile);

int pl_profile_load_overview(struct pl_profile *profile);

/* The reader of one row, which gives 0 or an error. */
typedef int pl_row_reader(struct pl_profile *profile, sqlite3_stmt *row, void *data);

int pl_profile_query_with(struct pl_profile *profile, const char *sql, uint64_t parameter,
			  pl_row_reader *read_row, void *data);

static inline int pl_profile_query(struct pl_profile *profile, const char *sql,
				   pl_row_reader *read_row, void *data)
{
	return pl_profile_query_with(profile, sql, 0, read_row, data);
}

/* NULL and nonsense are unknown. */
uint64_t pl_column_number(sqlite3_stmt *row, int column);

/* From a value and, in the next column, its quality. */
struct pl_figure pl_column_figure(sqlite3_stmt *row, int column);

/* A copy in valid UTF-8, for the caller to free; NULL if there is no memory. */
char *pl_column_text(sqlite3_stmt *row, int column);

static inline void pl_finalize_at_exit(sqlite3_stmt **statement)
{
	sqlite3_finalize(*statement);
}

#define pl_autofinalize __attribute__((cleanup(pl_finalize_at_exit)))

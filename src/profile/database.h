/* What the parts of the profile code share: the handle, and thin wrappers of SQLite. */
#pragma once

#include <sqlite3.h>

#include "profile/regions.h"

#define PL_APPLICATION_ID 0x504c4f4d /* "PLOM" */
#define PL_FORMAT_VERSION 1

struct pl_insert {
	const char *table;
	sqlite3_stmt *statement;
};

struct pl_profile {
	sqlite3 *db;
	char *path; /* NULL for a new profile */

	PL_VEC(struct pl_insert) inserts;
	size_t nr_events_written;
	int write_error; /* SQLite's */
	uint64_t refused_rows;

	struct pl_overview overview;
	PL_VEC(char *) strings; /* of the overview */
	PL_VEC(char *) row_strings;
	bool out_of_memory;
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

/* Valid UTF-8 that lasts for the row. Without memory it is empty, and the query fails. */
const char *pl_column_text(struct pl_profile *profile, sqlite3_stmt *row, int column);

/* The same, lasting as long as the profile. */
const char *pl_column_kept(struct pl_profile *profile, sqlite3_stmt *row, int column);

/* For a table with a thread_id. */
#define PL_THREAD_COLUMNS "p.id, pid, tid, command, t.name, rank, host "
#define PL_JOIN_THREAD "JOIN thread t ON t.id = thread_id JOIN process p ON p.id = t.process_id "

struct pl_thread_label pl_column_thread(struct pl_profile *profile, sqlite3_stmt *row, int first);

static inline void pl_finalize_at_exit(sqlite3_stmt **statement)
{
	sqlite3_finalize(*statement);
}

#define pl_autofinalize __attribute__((cleanup(pl_finalize_at_exit)))

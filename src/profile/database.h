/* The inside of a profile: the SQLite connection, and reading any table by its schema. */
#pragma once

#include <sqlite3.h>

#include "profile/profile.h"
#include "profile/schema.h"

struct pl_profile {
	sqlite3 *db;
	bool borrows_db;
	char *path; /* NULL for a new profile */
	int version;

	sqlite3_stmt *inserts[PL_NR_TABLES];
	int write_error; /* SQLite's code for the first failure */

	struct pl_overview overview;
	const char *stored_event; /* that of the table `sample`, whichever weighs the samples now */
	uint64_t last_ids[PL_NR_TABLES];
	pl_strings strings; /* the texts that last as long as the profile */
	sqlite3_stmt *lookups[PL_NR_TABLES];

	/* pl_profile_load_labels() fills these in. Item i has id i + 1. */
	bool has_labels;
	PL_VEC(struct pl_task_record) processes, threads;
	PL_VEC(struct pl_region_record) regions;
	PL_VEC(struct pl_kernel_record) kernels;
	PL_VEC(struct pl_device_record) devices;
};

/* Opens a database with no name, which stays in memory while it is small. */
int pl_open_scratch_database(sqlite3 **db);

/* Copies a whole database over another. Gives SQLite's code. */
int pl_copy_database(sqlite3 *to, sqlite3 *from);

/* Turns the database's last error into ours. */
int pl_profile_fail(const struct pl_profile *profile);

int pl_profile_fail_damaged(const struct pl_profile *profile, enum pl_table_id table);

/* Gives the first column of the first row, or 0 if there is none. */
int pl_profile_ask(struct pl_profile *profile, const char *sql, uint64_t *answer);

/* The record is zero but for its columns. It and its texts last for the call. */
typedef int pl_row_visitor(struct pl_profile *profile, void *record, void *data);

/*
 * Reads a table, whatever the file's format, and checks that its references are in range. `clauses`
 * follow "FROM table x" and may use :from and :to, the ends of the window, and :key.
 */
int pl_profile_each_row(struct pl_profile *profile, enum pl_table_id table, const char *clauses,
			uint64_t key, pl_row_visitor *visit, void *data);

/* Reads all rows, but only their columns up to the one named `last`, which takes less time. */
int pl_profile_each_row_up_to(struct pl_profile *profile, enum pl_table_id table, const char *last,
			      pl_row_visitor *visit, void *data);

/* Reads the rows whose first column is `key`. It is quick enough to do for each row of another. */
int pl_profile_look_up(struct pl_profile *profile, enum pl_table_id table, uint64_t key,
		       pl_row_visitor *visit, void *data);

/* Reads a whole table into a PL_VEC, in which item i has id i + 1. Texts last with the profile. */
#define pl_profile_load(profile, table, vec)                                                    \
	pl_profile_load_rows(profile, PL_TABLE_##table, (pl_##table##_row **){ &(vec)->items }, \
			     &(vec)->count, &(vec)->capacity)

int pl_profile_load_rows(struct pl_profile *profile, enum pl_table_id table, void *items,
			 size_t *count, size_t *capacity);

int pl_profile_load_overview(struct pl_profile *profile);

/* Loads, once, the tables that give names to the ids in the large ones. */
int pl_profile_load_labels(struct pl_profile *profile);

struct pl_thread_label pl_label_of_thread(const struct pl_profile *profile, uint64_t thread_id);

/* For a table with a thread_id: the start of clauses that go by process, and then by thread. */
#define PL_JOIN_THREAD "JOIN thread t ON t.id = thread_id "
#define PL_ORDER_BY_THREAD "ORDER BY t.process_id, t.id"

/* A slice of time is in the window if its middle is. The clause takes the margin as its :key. */
#define PL_SLICES_IN_WINDOW "WHERE time_ns >= :from - :key AND time_ns < :to + :key"

/* What a window has to grow by at each end, so that it is no narrower than one slice. */
static inline uint64_t pl_window_margin(const struct pl_overview *overview)
{
	struct pl_window window = overview->window;

	return window.to_ns ?
		       pl_minus(overview->sampling.slice_ns + 1, window.to_ns - window.from_ns) /
			       2 :
		       0;
}

#include "profile/database.h"

#include "base/error.h"
#include "base/scratch.h"

void pl_profile_close(struct pl_profile *profile)
{
	if (!profile)
		return;
	for (int table = 0; table < PL_NR_TABLES; table++) {
		sqlite3_finalize(profile->inserts[table]);
		sqlite3_finalize(profile->lookups[table]);
	}
	if (!profile->borrows_db)
		sqlite3_close(profile->db);
	pl_strings_free(&profile->strings);
	pl_vec_free(&profile->overview.events);
	pl_vec_free(&profile->overview.region_events);
	pl_vec_free(&profile->overview.metrics);
	pl_vec_free(&profile->overview.gpu_counters);
	pl_vec_free(&profile->overview.notes);
	pl_vec_free(&profile->processes);
	pl_vec_free(&profile->threads);
	pl_vec_free(&profile->regions);
	pl_vec_free(&profile->kernels);
	pl_vec_free(&profile->devices);
	free(profile->path);
	free(profile);
}

int pl_open_scratch_database(sqlite3 **db)
{
	int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX;
	const char *folder = sqlite3_temp_directory ? NULL : pl_scratch_folder();

	/* What outgrows the cache spills into a file with no name. So do large sorts. */
	if (folder)
		sqlite3_temp_directory = sqlite3_mprintf("%s", folder);
	return sqlite3_open_v2("", db, flags, NULL) ?:
		       sqlite3_exec(*db, "PRAGMA journal_mode = OFF; PRAGMA cache_size = -16384",
				    NULL, NULL, NULL);
}

int pl_copy_database(sqlite3 *to, sqlite3 *from)
{
	sqlite3_backup *backup = sqlite3_backup_init(to, "main", from, "main");

	if (!backup)
		return sqlite3_errcode(to) ?: SQLITE_NOMEM;
	sqlite3_backup_step(backup, -1);
	return sqlite3_backup_finish(backup);
}

int pl_profile_fail(const struct pl_profile *profile)
{
	int code = sqlite3_errcode(profile->db);
	const char *cause = sqlite3_errmsg(profile->db);

	/*
	 * Where SQLite has lacked memory to report its error, the code is that of an earlier call.
	 */
	if (code == SQLITE_NOMEM || code == SQLITE_OK || code == SQLITE_ROW || code == SQLITE_DONE)
		return pl_fail_memory();
	if (!profile->path)
		return pl_fail(EIO, "cannot build the profile: %s", cause);
	if (code == SQLITE_NOTADB)
		return pl_fail(EINVAL, "'%s' is not a perfloom profile", profile->path);
	if (code == SQLITE_CORRUPT || code == SQLITE_ERROR)
		return pl_fail(EINVAL, "'%s' is damaged: %s", profile->path, cause);
	return pl_fail(EIO, "cannot read '%s': %s", profile->path, cause);
}

int pl_profile_fail_damaged(const struct pl_profile *profile, enum pl_table_id table)
{
	return pl_fail(EINVAL, "%s is damaged: its table '%s' does not fit the others",
		       profile->path ?: "the profile", pl_schema[table].name);
}

int pl_profile_ask(struct pl_profile *profile, const char *sql, uint64_t *answer)
{
	sqlite3_stmt *statement = NULL;

	if (sqlite3_prepare_v2(profile->db, sql, -1, &statement, NULL) != SQLITE_OK)
		return pl_profile_fail(profile);
	*answer = sqlite3_step(statement) == SQLITE_ROW ?
			  (uint64_t)sqlite3_column_int64(statement, 0) :
			  0;
	return sqlite3_finalize(statement) == SQLITE_OK ? 0 : pl_profile_fail(profile);
}

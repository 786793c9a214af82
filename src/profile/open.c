/* Opening a stored profile, which may be any file at all. */
#include <string.h>
#include <sys/stat.h>

#include "base/error.h"
#include "profile/database.h"

static int check_identity(struct pl_profile *profile, sqlite3_stmt *row, void *unused)
{
	int version = sqlite3_column_int(row, 1);

	if (sqlite3_column_int(row, 0) != PL_APPLICATION_ID || version < 1)
		return pl_fail(EINVAL, "'%s' is not a perfloom profile", profile->path);
	if (version > PL_FORMAT_VERSION)
		return pl_fail(
			EINVAL,
			"'%s' has format version %d, and this perfloom reads up to %d; it takes a newer perfloom",
			profile->path, version, PL_FORMAT_VERSION);
	return 0;
}

static int check_pages(struct pl_profile *profile, sqlite3_stmt *row, void *unused)
{
	const char *verdict = (const char *)sqlite3_column_text(row, 0);

	if (verdict && strcmp(verdict, "ok") == 0)
		return 0;
	/* The check takes a page for which it had no memory for a bad one. */
	if (!verdict || errno == ENOMEM)
		return pl_fail_memory();
	return pl_fail(EINVAL, "'%s' is damaged: it fails SQLite's integrity check", profile->path);
}

/* SQLite reads the missing end of a file's last page as zeros. */
static int check_size(struct pl_profile *profile, sqlite3_stmt *row, void *size)
{
	if (sqlite3_column_int64(row, 0) > *(off_t *)size)
		return pl_fail(EINVAL, "'%s' is damaged: its end is missing", profile->path);
	return 0;
}

static int open_file(struct pl_profile *profile)
{
	/* An absolute path is neither a URI nor one of SQLite's special names. */
	pl_autofree char *absolute = realpath(profile->path, NULL);
	struct stat status;

	if (!absolute || stat(absolute, &status) != 0 || access(absolute, R_OK) != 0)
		return pl_fail_errno("cannot read '%s'", profile->path);
	if (!S_ISREG(status.st_mode))
		return pl_fail(EINVAL, "'%s' is not a perfloom profile: it is not a file",
			       profile->path);
	/* A profile never changes in place, so it needs no locks, which cluster file systems lack.
	 */
	if (sqlite3_open_v2(absolute, &profile->db, SQLITE_OPEN_READONLY | SQLITE_OPEN_NOMUTEX,
			    "unix-none"))
		return pl_profile_fail(profile);
	sqlite3_db_config(profile->db, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
	sqlite3_db_config(profile->db, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);

	int err = pl_profile_query(profile,
				   "SELECT * FROM pragma_application_id, pragma_user_version",
				   check_identity, NULL);

	if (!err)
		err = pl_profile_query(
			profile,
			"SELECT page_count * page_size FROM pragma_page_count, pragma_page_size",
			check_size, &status.st_size);
	errno = 0;
	if (!err)
		err = pl_profile_query(profile, "PRAGMA quick_check(1)", check_pages, NULL);
	return err ? err : pl_profile_load_overview(profile);
}

int pl_profile_open(const char *path, struct pl_profile **result)
{
	struct pl_profile *profile = calloc(1, sizeof(*profile));

	if (!profile)
		return pl_fail_memory();
	profile->path = strdup(path);

	int err = profile->path ? open_file(profile) : pl_fail_memory();

	if (err)
		pl_profile_close(profile);
	else
		*result = profile;
	return err;
}

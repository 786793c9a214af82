/* Opening a stored profile, which may be any file at all. */
#include <string.h>
#include <sys/stat.h>

#include "base/error.h"
#include "profile/database.h"

#define MOST_ATTEMPTS 3

static int check_identity(struct pl_profile *profile)
{
	uint64_t id, version;

	PL_TRY(pl_profile_ask(profile, "PRAGMA application_id", &id));
	PL_TRY(pl_profile_ask(profile, "PRAGMA user_version", &version));
	profile->version = (int)version;
	if (id != PL_APPLICATION_ID || profile->version < 1)
		return pl_fail(EINVAL, "'%s' is not a perfloom profile", profile->path);
	if (profile->version > PL_FORMAT_VERSION)
		return pl_fail(
			EINVAL,
			"'%s' has format version %d, and this perfloom reads up to %d; it takes a newer perfloom",
			profile->path, profile->version, PL_FORMAT_VERSION);
	return 0;
}

/* SQLite reads the missing end of a file's last page as zeros. */
static int check_size(struct pl_profile *profile)
{
	sqlite3_int64 size = 0;
	sqlite3_file *file;
	uint64_t expected;

	PL_TRY(pl_profile_ask(
		profile, "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size",
		&expected));
	sqlite3_file_control(profile->db, "main", SQLITE_FCNTL_FILE_POINTER, &file);
	file->pMethods->xFileSize(file, &size);
	if (expected > (uint64_t)size)
		return pl_fail(EINVAL, "'%s' is damaged: its end is missing", profile->path);
	return 0;
}

static int check_pages(struct pl_profile *profile)
{
	uint64_t sound;

	errno = 0;
	PL_TRY(pl_profile_ask(profile, "SELECT quick_check = 'ok' FROM pragma_quick_check",
			      &sound));
	if (sound)
		return 0;
	/* The check takes a page for which it had no memory for a bad one. */
	if (errno == ENOMEM)
		return pl_fail_memory();
	return pl_fail(EINVAL, "'%s' is damaged: it fails SQLite's integrity check", profile->path);
}

/* Keeps SQL that is stored in the file from running: a view in a table's place may never end. */
static int distrust(struct pl_profile *profile)
{
#if SQLITE_VERSION_NUMBER >= 3031000
	sqlite3_db_config(profile->db, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
	sqlite3_db_config(profile->db, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
#else
	uint64_t nr_others;

	PL_TRY(pl_profile_ask(
		profile,
		"SELECT count(*) FROM sqlite_master WHERE sql NOT LIKE 'CREATE TABLE %' "
		"AND sql NOT LIKE 'CREATE INDEX %' AND sql NOT LIKE 'CREATE UNIQUE INDEX %'",
		&nr_others));
	if (nr_others)
		return pl_fail(
			EINVAL,
			"'%s' has views or triggers, which take SQLite 3.31 to read safely; drop them",
			profile->path);
#endif
	return 0;
}

/*
 * The next checkpoint replaces the file of a job that still runs. On NFS that pulls it from under a
 * reader on another machine, so the reader works on a copy.
 */
static int switch_to_copy(struct pl_profile *profile)
{
	sqlite3 *copy = NULL;
	int code = pl_open_scratch_database(&copy) ?: pl_copy_database(copy, profile->db);

	sqlite3_close(profile->db);
	profile->db = copy;
	if (code)
		return code == SQLITE_NOMEM ? pl_fail_memory() :
					      pl_fail(EIO, "cannot read '%s': %s", profile->path,
						      sqlite3_errstr(code));
	return distrust(profile);
}

static int open_file(const char *path, const char *absolute, struct pl_profile **result)
{
	pl_autoprofile struct pl_profile *profile = calloc(1, sizeof(*profile));

	if (!profile || !(profile->path = strdup(path)))
		return pl_fail_memory();
	/*
	 * A profile never changes in place, so it needs no locks. Cluster file systems lack them.
	 */
	if (sqlite3_open_v2(absolute, &profile->db, SQLITE_OPEN_READONLY | SQLITE_OPEN_NOMUTEX,
			    "unix-none"))
		return pl_profile_fail(profile);
	PL_TRY(distrust(profile));
	PL_TRY(check_identity(profile));
	PL_TRY(check_size(profile));
	PL_TRY(check_pages(profile));
	PL_TRY(pl_profile_load_overview(profile));
	if (!profile->overview.run.finished)
		PL_TRY(switch_to_copy(profile));
	*result = pl_steal(&profile);
	return 0;
}

int pl_profile_open(const char *path, struct pl_profile **profile)
{
	/* An absolute path is neither a URI nor one of SQLite's special names. */
	pl_autofree char *absolute = realpath(path, NULL);
	struct stat before, after;

	if (!absolute || stat(absolute, &before) != 0 || access(absolute, R_OK) != 0)
		return pl_fail_errno("cannot read '%s'", path);
	if (!S_ISREG(before.st_mode))
		return pl_fail(EINVAL, "'%s' is not a perfloom profile: it is not a file", path);
	for (int attempt = 1;; attempt++, before = after) {
		int err = open_file(path, absolute, profile);

		if (!err)
			(*profile)->overview.readers =
				(struct pl_readers){ before.st_mode & 0777, before.st_gid };
		/* Only a file that a checkpoint has replaced meanwhile is worth another try. */
		if (!err || attempt == MOST_ATTEMPTS || stat(absolute, &after) != 0 ||
		    after.st_ino == before.st_ino)
			return err;
	}
}

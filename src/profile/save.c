/* Giving a profile its name. */
#include "base/error.h"
#include "profile/database.h"
#include "profile/draft.h"

int pl_profile_check_path(const char *path)
{
	struct pl_draft draft;
	pl_autoclose int fd = pl_draft_create(&draft, path);

	if (fd < 0)
		return fd;
	unlink(draft.path);
	/* One block shows a disk that is full already. */
	return write(fd, "", 1) == 1 ? 0 : pl_fail_errno("cannot write '%s'", path);
}

static int copy_database(struct pl_profile *profile, const char *draft, const char *path)
{
	sqlite3 *db = NULL;
	int code = sqlite3_open_v2(draft, &db, SQLITE_OPEN_READWRITE, "unix-none");

	if (!code)
		code = sqlite3_exec(db, "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF", NULL,
				    NULL, NULL);
	if (!code) {
		sqlite3_backup *backup = sqlite3_backup_init(db, "main", profile->db, "main");

		if (backup)
			sqlite3_backup_step(backup, -1);
		code = backup ? sqlite3_backup_finish(backup) : sqlite3_errcode(db);
	}
	sqlite3_close(db);
	return code ? pl_fail(EIO, "cannot write '%s': %s", path, sqlite3_errstr(code)) : 0;
}

int pl_profile_save(struct pl_profile *profile, const char *path)
{
	struct pl_draft draft;
	pl_autoclose int fd = pl_draft_create(&draft, path);

	if (fd < 0)
		return fd;

	int err = copy_database(profile, draft.path, path);

	if (!err && fsync(fd) != 0)
		err = pl_fail_errno("cannot write '%s'", path);
	return pl_draft_finish(&draft, err);
}

/* Giving a profile its name: write a new file beside the old one, then rename it. */
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/error.h"
#include "profile/database.h"

struct destination {
	char path[PATH_MAX];  /* with a symbolic link followed, so that the link stays */
	char draft[PATH_MAX]; /* absolute, so that SQLite takes it for no URI */
	mode_t mode;
};

static int inspect(const char *path, struct destination *to)
{
	mode_t mask = umask(0);
	struct stat status;

	umask(mask);
	to->mode = 0666 & ~mask;
	if (stat(path, &status) != 0) {
		if (errno != ENOENT || !*path || path[strlen(path) - 1] == '/')
			return pl_fail_errno("cannot write '%s'", path);
		snprintf(to->path, sizeof(to->path), "%s", path);
		return 0;
	}
	if (!S_ISREG(status.st_mode))
		return pl_fail(EINVAL,
			       "cannot write '%s': it is %s, and a profile has to be a file", path,
			       S_ISDIR(status.st_mode) ? "a folder" : "a device or pipe");
	if (access(path, W_OK) != 0 || !realpath(path, to->path))
		return pl_fail_errno("cannot write '%s'", path);
	to->mode = status.st_mode & 0777;
	return 0;
}

/* In a folder such as /tmp, only the owner may replace a file, whatever the file's own mode. */
static bool sticky_bit_forbids(const char *folder, const char *path)
{
	struct stat of_folder, of_file;
	uid_t me = geteuid();

	return me != 0 && stat(folder, &of_folder) == 0 && (of_folder.st_mode & S_ISVTX) &&
	       of_folder.st_uid != me && stat(path, &of_file) == 0 && of_file.st_uid != me;
}

/* Gives a descriptor of the empty draft, or an error. */
static int create_draft(const char *path, struct destination *to)
{
	int err = inspect(path, to);

	if (err)
		return err;

	const char *slash = strrchr(to->path, '/');
	pl_autofree char *given =
		slash ? strndup(to->path, (size_t)(slash - to->path) + 1) : strdup(".");
	pl_autofree char *folder = given ? realpath(given, NULL) : NULL;

	if (!folder)
		return pl_fail_errno("cannot write '%s'", path);
	if (sticky_bit_forbids(folder, to->path))
		return pl_fail(EPERM, "cannot replace '%s': it belongs to another user", path);
	snprintf(to->draft, sizeof(to->draft), "%s/.perfloom-XXXXXX", folder);

	int fd = mkostemp(to->draft, O_CLOEXEC);

	return fd >= 0 ? fd : pl_fail_errno("cannot write '%s'", path);
}

int pl_profile_check_path(const char *path)
{
	struct destination to;
	pl_autoclose int fd = create_draft(path, &to);

	if (fd < 0)
		return fd;
	unlink(to.draft);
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

		sqlite3_backup_step(backup, -1);
		code = backup ? sqlite3_backup_finish(backup) : sqlite3_errcode(db);
	}
	sqlite3_close(db);
	return code ? pl_fail(EIO, "cannot write '%s': %s", path, sqlite3_errstr(code)) : 0;
}

int pl_profile_save(struct pl_profile *profile, const char *path)
{
	struct destination to;
	pl_autoclose int fd = create_draft(path, &to);

	if (fd < 0)
		return fd;

	int err = copy_database(profile, to.draft, path);

	fchmod(fd, to.mode); /* some file systems have no modes */
	if (!err && (fsync(fd) != 0 || rename(to.draft, to.path) != 0))
		err = pl_fail_errno("cannot write '%s'", path);
	if (err)
		unlink(to.draft);
	return err;
}

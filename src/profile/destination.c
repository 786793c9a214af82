#include "profile/destination.h"

#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/scratch.h"
#include "profile/build.h"
#include "profile/draft.h"
#include "profile/files.h"

static int check(const char *name)
{
	struct pl_draft draft;
	pl_autoclose int fd = pl_draft_create(&draft, name);

	PL_TRY(fd);
	unlink(draft.path);
	/* One block shows a disk that is full already. */
	return write(fd, "", 1) == 1 ? 0 : pl_fail_errno("cannot write '%s'", name);
}

static bool is_replaceable(int fd)
{
	struct stat status;

	return fstat(fd, &status) == 0 && (!status.st_size || pl_is_profile(fd));
}

/*
 * False if another run holds the file. SQLite's own locks are on other bytes. Where the file system
 * has no locks, the run that finds its file replaced gives way, at its next checkpoint.
 */
static bool lock(int fd)
{
	return fcntl(fd, F_OFD_SETLK, &(struct flock){ .l_type = F_WRLCK, .l_len = 1 }) == 0 ||
	       (errno != EAGAIN && errno != EACCES);
}

static void hold(struct pl_destination *destination, int fd)
{
	pl_close_at_exit(&destination->held_fd);
	destination->held_fd = fd;
}

static int hold_earlier_file(struct pl_destination *destination)
{
	const char *name = destination->name;
	pl_autoclose int fd = open(name, O_RDONLY | O_CLOEXEC);
	struct stat status;

	if (fd < 0 && errno == ENOENT) {
		destination->was_taken = lstat(name, &status) == 0;
		return 0;
	}
	if (fd < 0)
		return pl_fail_errno("cannot write '%s'", name);
	if (!is_replaceable(fd))
		return pl_fail(
			EEXIST,
			"'%s' is not a profile, and so is not replaced; -o names the file for a binary profile. "
			"For text, redirect stderr, or use 'perfloom report PROFILE > FILE'",
			name);
	hold(destination, open(name, O_RDWR | O_CLOEXEC));
	destination->was_taken = lock(destination->held_fd);
	if (!destination->was_taken)
		hold(destination, -1);
	return 0;
}

int pl_destination_init(struct pl_destination *destination, const char *name)
{
	pl_autofree char *copy = strdup(name);

	*destination = (struct pl_destination){ .held_fd = -1 };
	PL_TRY(copy ? check(name) : pl_fail_memory());
	snprintf(destination->name, sizeof(destination->name), "%s", name);
	PL_TRY(hold_earlier_file(destination));
	destination->folder = realpath(dirname(copy), NULL);
	if (!destination->folder)
		return pl_fail_errno("cannot write '%s'", name);
	pl_scratch_offer(destination->folder);
	return 0;
}

void pl_destination_free(struct pl_destination *destination)
{
	hold(destination, -1);
	pl_scratch_offer(NULL);
	free(pl_steal(&destination->folder));
}

static bool may_replace(const struct pl_destination *destination, const char *path)
{
	struct stat there, held;

	return stat(path, &there) != 0 ||
	       (fstat(destination->held_fd, &held) == 0 && held.st_dev == there.st_dev &&
		held.st_ino == there.st_ino && is_replaceable(destination->held_fd));
}

/* Gives -EEXIST if another file is in the way. */
static int save_and_hold(struct pl_destination *destination, struct pl_profile *profile,
			 const char *path, bool durable)
{
	struct pl_draft draft;
	int fd = pl_draft_create(&draft, path);

	PL_TRY(fd);
	lock(fd);

	int err = pl_profile_save(profile, &draft, fd, durable);

	if (!err && !may_replace(destination, draft.target))
		err = pl_fail(EEXIST, "cannot write '%s': another file has that name", path);
	err = pl_draft_finish(&draft, err);
	if (err)
		close(fd);
	else
		hold(destination, fd);
	return err;
}

/* Adds the host and our pid to the name, in front of its extension. */
static void give_way(struct pl_destination *destination)
{
	char host[HOST_NAME_MAX + 1] = "", taken[PATH_MAX];
	const char *dot = strrchr(memcpy(taken, destination->name, sizeof(taken)), '.');
	const char *extension = dot && !strchr(dot, '/') ? dot : "";

	gethostname(host, sizeof(host) - 1);
	snprintf(destination->name, sizeof(destination->name), "%.*s-%s-%d%.64s",
		 (int)(strlen(taken) - strlen(extension)), taken, host, getpid(), extension);
	dprintf(STDERR_FILENO,
		"perfloom: another run or program is using '%s', so this profile goes to '%s'\n",
		taken, destination->name);
}

static int save_by_name(struct pl_destination *destination, struct pl_profile *profile,
			bool durable, bool makes_folder)
{
	const char *slash = strrchr(destination->name, '/');
	char path[2 * PATH_MAX];
	int err = save_and_hold(destination, profile, destination->name, durable);

	if (err == -ENOENT) {
		snprintf(path, sizeof(path), "%s/%s", destination->folder,
			 slash ? slash + 1 : destination->name);
		if (makes_folder)
			pl_make_folders(path);
		err = save_and_hold(destination, profile, path, durable);
	}
	return err;
}

static int save_in_place(struct pl_destination *destination, struct pl_profile *profile,
			 bool durable, bool makes_folder)
{
	int err = save_by_name(destination, profile, durable, makes_folder);

	if (err == -EEXIST) {
		give_way(destination);
		err = save_by_name(destination, profile, durable, makes_folder);
	}
	if (!err && *destination->spare) {
		unlink(destination->spare);
		*destination->spare = '\0';
	}
	return err;
}

static int save_to(struct pl_profile *profile, const char *path)
{
	struct pl_draft draft;
	pl_autoclose int fd = pl_draft_create(&draft, path);

	return fd < 0 ? fd : pl_draft_finish(&draft, pl_profile_save(profile, &draft, fd, true));
}

/* Gives `err` back, and adds to its message where the profile is, if it could be saved. */
static int save_spare(struct pl_destination *destination, struct pl_profile *profile, int err)
{
	char *spare = destination->spare, cause[PATH_MAX];
	bool is_new = !*spare;

	if (err == -ENOMEM)
		return err;
	snprintf(cause, sizeof(cause), "%s", perfloom_last_error());
	if (is_new) {
		pl_scratch_offer(NULL);
		snprintf(spare, PATH_MAX, "%s/perfloom-XXXXXX.db", pl_scratch_folder() ?: ".");
	}

	pl_autoclose int fd = is_new ? mkostemps(spare, strlen(".db"), O_CLOEXEC) : -1;

	if ((!is_new || fd >= 0) && save_to(profile, spare) == 0)
		return pl_fail(-err, "%s; the profile is in '%s' instead", cause, spare);
	if (fd >= 0)
		unlink(spare);
	if (is_new)
		*spare = '\0';
	return pl_fail(-err, "%s", cause);
}

/* It makes no folder, since the job that has removed it may be about to make it itself. */
void pl_destination_save(struct pl_destination *destination, struct pl_profile *profile,
			 bool durable)
{
	int err = save_in_place(destination, profile, durable, false);

	if (err)
		save_spare(destination, profile, err);
	if (err && !destination->is_failing)
		dprintf(STDERR_FILENO, "perfloom: at a checkpoint: %s\n", perfloom_last_error());
	destination->is_failing = err;
}

int pl_destination_finish(struct pl_destination *destination, struct pl_profile *profile)
{
	int err = save_in_place(destination, profile, true, true);

	return err ? save_spare(destination, profile, err) : 0;
}

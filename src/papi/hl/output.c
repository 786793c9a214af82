/*
 * The folder papi_hl_output, which many processes on many machines may share. PAPI's scripts read
 * every file in it as rank_NUMBER.json, so it can hold no lock and no temporary file.
 */
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/fork.h"
#include "papi/hl/hl.h"

/* A process whose number is taken adds this, which keeps the rank in the last six digits. */
#define NUMBER_STEP 1000000L

static uint64_t run_start_ns;
static pid_t first_pid;

/* This runs at load time, so all processes forked from this one agree on when the run began. */
__attribute__((constructor)) static void note_start(void)
{
	run_start_ns = pl_clock_ns(CLOCK_REALTIME);
	first_pid = getpid();
}

static bool name_file(char path[PATH_MAX], long number)
{
	if (snprintf(path, PATH_MAX, "%s/rank_%06ld.json", pl_hl_config.folder, number) < PATH_MAX)
		return true;
	errno = ENAMETOOLONG;
	return false;
}

static bool is_of_earlier_run(const struct stat *folder)
{
	char path[PATH_MAX];

	if (!S_ISDIR(folder->st_mode) || pl_timespec_ns(folder->st_mtim) >= run_start_ns)
		return false;
	/* A rank may start after others of its job have ended. Only its own file shows a rerun. */
	return pl_hl_config.rank < 0 ||
	       (name_file(path, pl_hl_config.rank) && access(path, F_OK) == 0);
}

/*
 * All ranks work out the same new name, and rename() does not replace a folder with files in it.
 * So one that comes late fails, and cannot move the folder that the others have made since.
 */
void pl_hl_retire_folder(void)
{
	const char *folder = pl_hl_config.folder;
	char stamp[32], path[PATH_MAX];
	struct stat old, found;
	struct tm time;

	if (lstat(folder, &old) || !is_of_earlier_run(&old) || !localtime_r(&old.st_mtime, &time))
		return;
	strftime(stamp, sizeof(stamp), "%Y%m%d-%H%M%S", &time);
	for (int attempt = 0;; attempt++) {
		/* A precision of 0 prints nothing for the number 0. */
		if (snprintf(path, sizeof(path), "%s-%s%s%.0d", folder, stamp, attempt ? "-" : "",
			     attempt) >= PATH_MAX)
			return;
		if (lstat(path, &found) && (rename(folder, path) == 0 || lstat(path, &found)))
			return;
		if (found.st_ino == old.st_ino)
			return;
	}
}

/* What goes wrong here shows when the file is opened. */
static void make_folders(void)
{
	char *path = pl_hl_config.folder;

	for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
		*slash = '\0';
		mkdir(path, 0777);
		*slash = '/';
	}
	mkdir(path, 0777);
}

/* The kernel's stamp can be a tick behind, and so seem older than a run that has just begun. */
static void stamp_folder(void)
{
	struct timespec times[2] = { { .tv_nsec = UTIME_OMIT } };

	clock_gettime(CLOCK_REALTIME, &times[1]);
	utimensat(AT_FDCWD, pl_hl_config.folder, times, 0);
}

static FILE *create_file(char path[PATH_MAX])
{
	long number = pl_hl_config.rank < 0 ? getpid() : pl_hl_config.rank;

	/* A rank's own name is kept for it, although its children exit first. */
	if (pl_hl_config.rank >= 0 && getpid() != first_pid)
		number += NUMBER_STEP;
	make_folders();
	for (; name_file(path, number); number += NUMBER_STEP) {
		FILE *file = fopen(path, "wxe");

		if (file)
			stamp_folder();
		if (file || errno != EEXIST)
			return file;
	}
	return NULL;
}

static int write_file(struct pl_hl_log *const *logs, size_t count)
{
	char path[PATH_MAX];
	FILE *file = create_file(path);

	if (!file)
		return -errno;

	int err = pl_hl_write_json(file, logs, count) ?: ferror(file) ? -errno : 0;

	if (fclose(file) && !err)
		err = -errno;
	/* One file that is cut short would make the whole folder unreadable. */
	if (err)
		unlink(path);
	return err;
}

void pl_hl_write_output(void)
{
	PL_GUARD(PL_LOCK_PAPI_HIGH);
	size_t count;
	struct pl_hl_log *const *logs = pl_hl_logs(&count);

	if (!count)
		return;

	int err = write_file(logs, count);

	if (err)
		pl_hl_warn("cannot write to %s: %s; PAPI_OUTPUT_DIRECTORY chooses another place",
			   pl_hl_config.folder, strerror(-err));
	if (pl_hl_config.report) {
		printf("\n\nPAPI-HL Output:\n");
		pl_hl_write_json(stdout, logs, count);
	}
}

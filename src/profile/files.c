#include "profile/files.h"

#include <dirent.h>
#include <endian.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/paths.h"
#include "profile/database.h"

#define APPLICATION_ID_OFFSET 68 /* in SQLite's header */

struct search {
	pl_file_list *files;
	struct pl_paths seen; /* by device and inode */
};

static int add_file(struct search *search, const char *path, const struct stat *status)
{
	const uint64_t identity[] = { status->st_dev, status->st_ino };
	size_t known = search->seen.nodes.count;
	const struct pl_path *seen =
		pl_paths_add(&search->seen, 0, (const char *)identity, sizeof(identity));

	if (seen && seen->id <= known)
		return 0;

	char *copy = seen ? strdup(path) : NULL;

	if (copy && pl_vec_push(search->files, copy) == 0)
		return 0;
	free(copy);
	return pl_fail_memory();
}

/* A job's folder holds its logs too. What is named like a profile has to be one, or a rank would go
 * missing. */
static bool is_meant(const char *path)
{
	const char *extension = strrchr(path, '.');
	pl_autoclose int fd = open(path, O_RDONLY | O_CLOEXEC);
	uint32_t id = 0;

	if (extension && strcasecmp(extension, ".db") == 0)
		return true;
	return pread(fd, &id, sizeof(id), APPLICATION_ID_OFFSET) == sizeof(id) &&
	       be32toh(id) == PL_APPLICATION_ID;
}

static int is_visible(const struct dirent *entry)
{
	return entry->d_name[0] != '.';
}

static int add_folder(struct search *search, const char *folder)
{
	pl_autofree struct dirent **entries = NULL;
	int count = scandir(folder, &entries, is_visible, versionsort), err = 0, found = 0;

	if (count < 0)
		return pl_fail_errno("cannot read '%s'", folder);
	for (int i = 0; i < count; i++) {
		char path[PATH_MAX];
		struct stat status;

		snprintf(path, sizeof(path), "%s/%s", folder, entries[i]->d_name);
		if (!err && stat(path, &status) == 0 && S_ISREG(status.st_mode) && is_meant(path)) {
			err = add_file(search, path, &status);
			found++;
		}
		free(entries[i]);
	}
	return err || found ? err : pl_fail(ENOENT, "there is no profile in '%s'", folder);
}

int pl_find_profiles(char *const *paths, size_t count, pl_file_list *files)
{
	struct search search = { files };
	int err = 0;

	for (size_t i = 0; !err && i < count; i++) {
		struct stat status;

		if (stat(paths[i], &status) != 0)
			err = pl_fail_errno("cannot read '%s'", paths[i]);
		else
			err = S_ISDIR(status.st_mode) ? add_folder(&search, paths[i]) :
							add_file(&search, paths[i], &status);
	}
	pl_paths_free(&search.seen);
	return err;
}

void pl_file_list_free(pl_file_list *files)
{
	pl_vec_for_each(path, files)
		free(*path);
	pl_vec_free(files);
}

#include "profile/files.h"

#include <dirent.h>
#include <endian.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/map.h"
#include "profile/schema.h"

#define APPLICATION_ID_OFFSET 68 /* in SQLite's header */

struct search {
	pl_strings *files;
	PL_MAP(struct {
		struct {
			uint64_t device, inode;
		} key;
	})
	seen;
};

static int add_file(struct search *search, const char *path, const struct stat *status)
{
	if (pl_map_find(&search->seen, { status->st_dev, status->st_ino }))
		return 0;
	if (!pl_map_get(&search->seen, { status->st_dev, status->st_ino }))
		return -ENOMEM;
	return pl_strings_add(search->files, strdup(path));
}

bool pl_is_profile(int fd)
{
	uint32_t id = 0;

	return pread(fd, &id, sizeof(id), APPLICATION_ID_OFFSET) == sizeof(id) &&
	       be32toh(id) == PL_APPLICATION_ID;
}

/*
 * Whether a file in a folder is meant as a profile. A job's folder holds its logs too. A file named
 * like a profile counts even if it is none, so that a damaged rank does not vanish in silence.
 */
static bool is_meant(const char *path)
{
	const char *extension = strrchr(path, '.');
	pl_autoclose int fd = open(path, O_RDONLY | O_CLOEXEC);

	return (extension && strcasecmp(extension, ".db") == 0) || pl_is_profile(fd);
}

static int is_visible(const struct dirent *entry)
{
	return entry->d_name[0] != '.';
}

static int add_entry(struct search *search, const char *folder, const char *name, int *found)
{
	char path[PATH_MAX];
	struct stat status;

	snprintf(path, sizeof(path), "%s/%s", folder, name);
	if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || !is_meant(path))
		return 0;
	++*found;
	return add_file(search, path, &status);
}

static int add_folder(struct search *search, const char *folder)
{
	pl_autofree struct dirent **entries = NULL;
	int count = scandir(folder, &entries, is_visible, versionsort), err = 0, found = 0;

	if (count < 0)
		return pl_fail_errno("cannot read '%s'", folder);
	for (int i = 0; i < count; i++) {
		err = err ?: add_entry(search, folder, entries[i]->d_name, &found);
		free(entries[i]);
	}
	return err || found ? err : pl_fail(ENOENT, "there is no profile in '%s'", folder);
}

static void end_search(struct search *search)
{
	pl_map_free(&search->seen);
}

int pl_find_profiles(char *const *paths, size_t count, pl_strings *files)
{
	pl_cleanup(end_search) struct search search = { files };
	struct stat status;

	for (size_t i = 0; i < count; i++) {
		if (stat(paths[i], &status) != 0)
			return pl_fail_errno("cannot read '%s'", paths[i]);
		PL_TRY(S_ISDIR(status.st_mode) ? add_folder(&search, paths[i]) :
						 add_file(&search, paths[i], &status));
	}
	return 0;
}

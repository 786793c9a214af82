#include "collect/libraries.h"

#include <dirent.h>
#include <elf.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#define MOST_BYTES (1 << 20) /* the names of a program's libraries come early in it */
#define MOST_ARGUMENTS 16

static bool mentions(const char *path, const char *magic, const char *const *names)
{
	struct stat status;

	if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) ||
	    (*magic && access(path, X_OK) != 0))
		return false;

	pl_autoclose int fd = open(path, O_RDONLY | O_CLOEXEC);
	pl_autofree char *bytes = malloc(MOST_BYTES);
	ssize_t size = fd >= 0 && bytes ? read(fd, bytes, MOST_BYTES) : -1;

	if (size < (ssize_t)strlen(magic) || memcmp(bytes, magic, strlen(magic)) != 0)
		return false;
	while (*names && !memmem(bytes, (size_t)size, *names, strlen(*names)))
		names++;
	return *names;
}

static bool folder_has(const char *folder, const char *below, const char *const *names)
{
	char path[PATH_MAX];
	bool found = false;

	if (!folder)
		return false;
	snprintf(path, sizeof(path), "%s%s", *folder ? folder : ".", below);

	DIR *files = opendir(path);

	for (struct dirent *file; files && !found && (file = readdir(files));)
		for (const char *const *name = names; *name; name++)
			found |= pl_starts_with(file->d_name, *name);
	if (files)
		closedir(files);
	return found;
}

static bool library_path_has(const char *const *names)
{
	const char *list = getenv("LD_LIBRARY_PATH");
	pl_autofree char *copy = list ? strdup(list) : NULL;

	for (char *rest = copy, *folder; (folder = strsep(&rest, ":;"));)
		if (folder_has(folder, "", names))
			return true;
	return false;
}

/* Any argument may be the real program, behind a launcher such as env or mpirun. */
bool pl_command_links(char *const *command, const char *const *names)
{
	for (size_t i = 0; i < MOST_ARGUMENTS && command[i]; i++)
		if (mentions(command[i], ELFMAG, names))
			return true;
	return false;
}

char *const *pl_find_gpu_program_behind_env(char *const *command)
{
	static const char *const runtimes[] = { "libOpenCL.so", "libcuda.so", "libcudart.so",
						"libamdhip64.so", NULL };

	if (strcmp(basename(command[0]), "env") != 0 || !command[1] || !command[2] ||
	    *command[2] == '-' ||
	    (strcmp(command[1], "-i") != 0 && strcmp(command[1], "-") != 0 &&
	     strcmp(command[1], "--ignore-environment") != 0))
		return NULL;
	return pl_command_links(command + 2, runtimes) ? command + 2 : NULL;
}

bool pl_may_load(char *const *command, const char *const *names)
{
	return pl_command_links(command, names) || mentions("/etc/ld.so.cache", "", names) ||
	       library_path_has(names) || folder_has(getenv("ROCM_PATH"), "/lib", names) ||
	       folder_has("/opt/rocm", "/lib", names);
}

#include "collect/python_guess.h"

#include <elf.h>
#include <limits.h>
#include <stdio.h>

#include "base/file_bytes.h"
#include "python/names.h"

#define MOST_FILES 24	     /* words of the command that are looked up */
#define MOST_BYTES (1 << 20) /* The names of a program's libraries come early in it. */
#define MOST_SCRIPT_BYTES (64 << 10)
#define SEPARATORS " \t\r\n\"'`;&|(){}<>=!"

static bool names_python(const char *word)
{
	static const char *const launchers[] = { "torchrun", "deepspeed", "accelerate", "pytest" };
	const char *name = basename(word), *suffix = strrchr(name, '.');

	for (size_t i = 0; i < ARRAY_SIZE(launchers); i++)
		if (strcmp(name, launchers[i]) == 0)
			return true;
	return pl_is_python_program(name) || (suffix && strcmp(suffix, ".py") == 0);
}

static bool script_names_python(const struct pl_file_bytes *file)
{
	pl_autofree char *text = strndup(file->bytes, pl_min(file->size, MOST_SCRIPT_BYTES));

	for (char *rest = text, *word; (word = strsep(&rest, SEPARATORS));)
		if (names_python(word))
			return true;
	return false;
}

static bool starts_with(const struct pl_file_bytes *file, const char *magic)
{
	return file->size >= strlen(magic) && memcmp(file->bytes, magic, strlen(magic)) == 0;
}

/* The word may be a program behind a launcher such as mpirun. Files of data are left unopened. */
static bool file_runs_python(const char *path)
{
	pl_cleanup(pl_file_bytes_close) struct pl_file_bytes file = { 0 };
	const char *suffix = strrchr(path, '.');
	bool is_for_shell = suffix && strcmp(suffix, ".sh") == 0;

	if ((!is_for_shell && access(path, X_OK) != 0) || !pl_file_bytes_open(&file, path, 0))
		return false;
	if (starts_with(&file, ELFMAG))
		return memmem(file.bytes, pl_min(file.size, MOST_BYTES), "Py_Initialize", 13);
	return (is_for_shell || starts_with(&file, "#!")) && script_names_python(&file);
}

static bool program_runs_python(const char *word)
{
	pl_autofree char *folders = strchr(word, '/') ? NULL : strdup(getenv("PATH") ?: "");
	char path[PATH_MAX];

	for (char *rest = folders, *folder; (folder = strsep(&rest, ":"));)
		if (snprintf(path, sizeof(path), "%s/%s", folder, word) < PATH_MAX &&
		    access(path, X_OK) == 0)
			return file_runs_python(path);
	return file_runs_python(word);
}

bool pl_may_run_python(char *const *command)
{
	size_t nr_files = 0;

	for (; *command; command++) {
		pl_autofree char *copy = strdup(*command);

		if (strpbrk(*command, SEPARATORS) && nr_files++ < MOST_FILES &&
		    file_runs_python(*command))
			return true;
		for (char *rest = copy, *word; (word = strsep(&rest, SEPARATORS));)
			if (*word && *word != '-' &&
			    (names_python(word) ||
			     (nr_files++ < MOST_FILES && program_runs_python(word))))
				return true;
	}
	return false;
}

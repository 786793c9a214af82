#include "collect/guess.h"

#include <elf.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>

#include "base/file_bytes.h"
#include "preload/fit.h"
#include "python/names.h"
#include "unwind/unwind.h"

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

typedef bool text_test(const char *text);

static bool program_passes(const char *word, text_test *test_file)
{
	pl_autofree char *folders = strchr(word, '/') ? NULL : strdup(getenv("PATH") ?: "");
	char path[PATH_MAX];

	for (char *rest = folders, *folder; (folder = strsep(&rest, ":"));)
		if (snprintf(path, sizeof(path), "%s/%s", folder, word) < PATH_MAX &&
		    access(path, X_OK) == 0)
			return test_file(path);
	return test_file(word);
}

/* Whether any word of a command passes, or any file that one names. `test_word` may be NULL. */
static bool command_passes(char *const *command, text_test *test_word, text_test *test_file)
{
	size_t nr_files = 0;

	for (; *command; command++) {
		pl_autofree char *copy = strdup(*command);

		if (strpbrk(*command, SEPARATORS) && nr_files++ < MOST_FILES && test_file(*command))
			return true;
		for (char *rest = copy, *word; (word = strsep(&rest, SEPARATORS));)
			if (*word && *word != '-' &&
			    ((test_word && test_word(word)) ||
			     (nr_files++ < MOST_FILES && program_passes(word, test_file))))
				return true;
	}
	return false;
}

bool pl_may_run_python(char *const *command)
{
	return command_passes(command, names_python, file_runs_python);
}

static bool program_keeps_frame_pointers(const char *path)
{
	return access(path, X_OK) == 0 && pl_file_keeps_frame_pointers(path);
}

bool pl_may_keep_frame_pointers(char *const *command, const pl_tid_list *pids)
{
	char path[32];

	pl_vec_for_each(pid, pids) {
		snprintf(path, sizeof(path), "/proc/%d/exe", *pid);
		if (pl_file_keeps_frame_pointers(path))
			return true;
	}
	return !pids->count && command &&
	       command_passes(command, NULL, program_keeps_frame_pointers);
}

static bool program_is_static(const char *path)
{
	return access(path, X_OK) == 0 && pl_read_program_kind(AT_FDCWD, path).fit == PL_IS_STATIC;
}

bool pl_may_run_static(char *const *command)
{
	return command_passes(command, NULL, program_is_static);
}

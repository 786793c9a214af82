#include "cli/export_file.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <zlib.h>

#include "base/error.h"
#include "profile/draft.h"
#include "profile/files.h"

struct export_file {
	const char *path; /* As the user typed it, for messages. */
	pl_output_writer *write;
	void *data;
};

static bool is_stdout(const char *path)
{
	return strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0;
}

int pl_check_output(const char *path, pl_export_test *is_export)
{
	const char *file = is_stdout(path) ? "/proc/self/fd/1" : path;
	static char start[1 << 20];
	struct stat status;

	if (stat(file, &status) != 0 || !S_ISREG(status.st_mode) || !status.st_size)
		return 0;

	pl_autoclose int fd = open(file, O_RDONLY | O_CLOEXEC);

	if (pl_is_profile(fd))
		return pl_fail(EEXIST,
			       "cannot write '%s': it is a profile; name another file with -o",
			       path);
	if (is_stdout(path))
		return 0;

	gzFile in = gzopen(file, "re");
	int size = in ? gzread(in, start, sizeof(start) - 1) : -1;

	gzclose(in);
	start[size > 0 ? size : 0] = '\0';
	if (size > 0 && is_export(start, (size_t)size))
		return 0;
	return pl_fail(
		EEXIST,
		"'%s' is no earlier export in this format, and so is not replaced; name another file with -o",
		path);
}

static int fail_to_write(const struct export_file *output)
{
	return pl_fail_errno("cannot write '%s'", output->path);
}

static int write_stream(const struct export_file *output, FILE *out)
{
	int result = output->write(out, output->data);

	return result >= 0 && (fflush(out) != 0 || ferror(out)) ? fail_to_write(output) : result;
}

/* Takes over the descriptor, which is negative if opening has just failed. */
static int write_descriptor(const struct export_file *output, int fd)
{
	FILE *out = fd < 0 ? NULL : fdopen(fd, "w");

	if (!out) {
		int err = fail_to_write(output);

		pl_close_at_exit(&fd);
		return err;
	}

	int result = write_stream(output, out);

	return fclose(out) != 0 && result >= 0 ? fail_to_write(output) : result;
}

/* The group's rights carry over only if the group is the same. */
static mode_t mode_for(int fd, struct pl_readers readers)
{
	struct stat status;
	bool same_group = fstat(fd, &status) == 0 && status.st_gid == readers.group;
	mode_t for_group = same_group || (readers.mode & S_IROTH) ? readers.mode & S_IRGRP : 0;

	return S_IRWXU | (for_group ? S_IRWXG : 0) | (readers.mode & S_IROTH ? S_IRWXO : 0);
}

int pl_write_output(const char *path, struct pl_readers readers, pl_output_writer *write,
		    void *data)
{
	const struct export_file output = { path, write, data };
	struct pl_draft draft;
	struct stat status;

	if (is_stdout(path))
		return write_stream(&output, stdout);
	if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
		return write_descriptor(&output, open(path, O_WRONLY | O_CLOEXEC));

	int fd = pl_draft_create(&draft, path);

	PL_TRY(fd);
	draft.mode &= mode_for(fd, readers);
	return pl_draft_finish(&draft, write_descriptor(&output, fd));
}

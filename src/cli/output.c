#include "cli/output.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/error.h"
#include "profile/profile.h"

struct output {
	const char *path; /* as typed */
	pl_output_writer *write;
	void *data;
};

static bool is_stdout(const char *path)
{
	return strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0;
}

int pl_check_output(const char *path)
{
	struct pl_profile *profile;

	if (pl_profile_open(is_stdout(path) ? "/proc/self/fd/1" : path, &profile) != 0)
		return 0;
	pl_profile_close(profile);
	return pl_fail(EEXIST, "cannot write '%s': it is a profile; name another file with -o",
		       path);
}

static int fail(const struct output *output)
{
	return pl_fail_errno("cannot write '%s'", output->path);
}

static int write_stream(const struct output *output, FILE *out)
{
	int result = output->write(out, output->data);

	return result >= 0 && (fflush(out) != 0 || ferror(out)) ? fail(output) : result;
}

/* Closes the descriptor. */
static int write_file(const struct output *output, int fd)
{
	FILE *out = fd < 0 ? NULL : fdopen(fd, "w");

	if (!out) {
		int err = fail(output);

		pl_close_at_exit(&fd);
		return err;
	}

	int result = write_stream(output, out);

	return fclose(out) != 0 && result >= 0 ? fail(output) : result;
}

/* Writes a draft beside the file, and renames it once it is whole. */
static int replace(const struct output *output, const char *path, mode_t mode)
{
	char *text;

	if (asprintf(&text, "%.*s.perfloom-XXXXXX", (int)(basename(path) - path), path) < 0)
		return pl_fail_memory();

	pl_autofree char *draft = text;
	int fd = mkostemp(draft, O_CLOEXEC);

	if (fd < 0)
		return fail(output);
	fchmod(fd, mode); /* some file systems have no modes */

	int result = write_file(output, fd);

	if (result >= 0 && rename(draft, path) != 0)
		result = fail(output);
	if (result < 0)
		unlink(draft);
	return result;
}

int pl_write_output(const char *path, pl_output_writer *write, void *data)
{
	const struct output output = { path, write, data };
	mode_t mask = umask(0);
	struct stat status;

	umask(mask);
	if (is_stdout(path))
		return write_stream(&output, stdout);
	if (stat(path, &status) != 0)
		return replace(&output, path, 0666 & ~mask);
	if (!S_ISREG(status.st_mode))
		return write_file(&output, open(path, O_WRONLY | O_CLOEXEC));

	/* A symbolic link stays, and what it leads to is replaced. */
	pl_autofree char *target = realpath(path, NULL);

	if (!target || access(target, W_OK) != 0)
		return fail(&output);
	return replace(&output, target, status.st_mode & 0777);
}

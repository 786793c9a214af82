#include "profile/draft.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/error.h"

/* Reading the umask takes setting it, so that happens before there are threads or children. */
static mode_t default_mode;

__attribute__((constructor)) static void find_default_mode(void)
{
	mode_t mask = umask(0);

	umask(mask);
	default_mode = 0666 & ~mask;
}

static int inspect(struct pl_draft *draft, const char *name)
{
	struct stat status;

	draft->name = name;
	draft->mode = default_mode;
	draft->is_new = lstat(name, &status) != 0;
	if (stat(name, &status) != 0) {
		if (errno != ENOENT || !*name || name[strlen(name) - 1] == '/')
			return pl_fail_errno("cannot write '%s'", name);
		snprintf(draft->target, sizeof(draft->target), "%s", name);
		return 0;
	}
	if (!S_ISREG(status.st_mode))
		return pl_fail(EINVAL, "cannot write '%s': it is %s, not a file", name,
			       S_ISDIR(status.st_mode) ? "a folder" : "a device or pipe");
	if (access(name, W_OK) != 0 || !realpath(name, draft->target))
		return pl_fail_errno("cannot write '%s'", name);
	draft->mode = status.st_mode & 0777;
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

int pl_draft_create(struct pl_draft *draft, const char *name)
{
	PL_TRY(inspect(draft, name));

	const char *slash = strrchr(draft->target, '/');
	pl_autofree char *given =
		slash ? strndup(draft->target, (size_t)(slash - draft->target) + 1) : strdup(".");
	pl_autofree char *folder = given ? realpath(given, NULL) : NULL;

	if (!folder)
		return pl_fail_errno("cannot write '%s'", name);
	if (sticky_bit_forbids(folder, draft->target))
		return pl_fail(EPERM, "cannot replace '%s': it belongs to another user", name);
	snprintf(draft->path, sizeof(draft->path), "%s/.perfloom-XXXXXX", folder);

	int fd = mkostemp(draft->path, O_CLOEXEC);

	return fd >= 0 ? fd : pl_fail_errno("cannot write '%s'", name);
}

/* Of the ways to take a name only if it is free, link() is the one that NFS has too. */
static int put_in_place(const struct pl_draft *draft)
{
	if (draft->is_new && link(draft->path, draft->target) == 0)
		return unlink(draft->path);
	return draft->is_new && errno == EEXIST ? -1 : rename(draft->path, draft->target);
}

int pl_draft_finish(const struct pl_draft *draft, int result)
{
	chmod(draft->path, draft->mode); /* some file systems have no modes */
	if (result >= 0 && put_in_place(draft) != 0)
		result = pl_fail_errno("cannot write '%s'", draft->name);
	if (result < 0)
		unlink(draft->path);
	return result;
}

void pl_make_folders(const char *path)
{
	char folder[PATH_MAX];

	for (const char *slash = path; (slash = strchr(slash, '/')); slash++) {
		snprintf(folder, sizeof(folder), "%.*s", (int)(slash - path), path);
		mkdir(folder, 0777);
	}
}

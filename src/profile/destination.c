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

static int check(const char *name)
{
	struct pl_draft draft;
	pl_autoclose int fd = pl_draft_create(&draft, name);

	PL_TRY(fd);
	unlink(draft.path);
	/* One block shows a disk that is full already. */
	return write(fd, "", 1) == 1 ? 0 : pl_fail_errno("cannot write '%s'", name);
}

int pl_destination_init(struct pl_destination *destination, const char *name)
{
	pl_autofree char *copy = strdup(name);
	struct stat status;

	*destination = (struct pl_destination){ name, .was_taken = lstat(name, &status) == 0 };
	PL_TRY(copy ? check(name) : pl_fail_memory());
	destination->folder = realpath(dirname(copy), NULL);
	if (!destination->folder)
		return pl_fail_errno("cannot write '%s'", name);
	pl_scratch_offer(destination->folder);
	return 0;
}

void pl_destination_free(struct pl_destination *destination)
{
	pl_scratch_offer(NULL);
	free(pl_steal(&destination->folder));
}

static int save_in_place(struct pl_destination *destination, struct pl_profile *profile,
			 bool durable, bool makes_folder)
{
	const char *slash = strrchr(destination->name, '/');
	char path[PATH_MAX];
	int err = pl_profile_save(profile, destination->name, durable);

	if (err == -ENOENT) {
		snprintf(path, sizeof(path), "%s/%s", destination->folder,
			 slash ? slash + 1 : destination->name);
		if (makes_folder)
			pl_make_folders(path);
		err = pl_profile_save(profile, path, durable);
	}
	if (!err && *destination->spare) {
		unlink(destination->spare);
		*destination->spare = '\0';
	}
	return err;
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

	if ((!is_new || fd >= 0) && pl_profile_save(profile, spare, true) == 0)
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

/* Replacing a file only by a whole one: write a draft beside it, and rename that. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <sys/types.h>

struct pl_draft {
	const char *name;      /* of the file, as typed */
	char target[PATH_MAX]; /* with a symbolic link followed, so that the link stays */
	char path[PATH_MAX];   /* absolute, so that SQLite takes it for no URI */
	mode_t mode;
	bool is_new; /* There was no such file. One that turns up meanwhile is not replaced. */
};

/* Gives a descriptor of the empty draft, for the caller to close, or an error. */
int pl_draft_create(struct pl_draft *draft, const char *name);

/*
 * Puts the draft in its place, or removes it if `result` is an error. Gives that or its own, which
 * is -EEXIST for a file that has turned up.
 */
int pl_draft_finish(const struct pl_draft *draft, int result);

/* Makes the folders on the way to a file. A failure shows when the file is opened. */
void pl_make_folders(const char *path);

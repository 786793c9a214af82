/*
 * Where the profile of a run goes: at the start, at each checkpoint, and at the end.
 *
 * A run replaces only a file that it holds, by a lock on an open descriptor: its own last
 * checkpoint, or the profile or empty file that it found at its start. If anything else has the
 * name, such as the profile of a run that goes on, this run takes another name and says so.
 */
#pragma once

#include <limits.h>

#include "profile/profile.h"

struct pl_destination {
	char name[PATH_MAX];  /* as typed, until another file is in the way */
	int held_fd;	      /* -1 if it holds no file */
	char *folder;	      /* absolute, since the program may remove it and make it again */
	bool was_taken;	      /* by a file from before the run */
	bool is_failing;      /* at the last checkpoint */
	char spare[PATH_MAX]; /* where the profile is while it cannot be written there, or empty */
};

/* Fails unless a profile can be written there. It leaves no trace. Free it in any case. */
int pl_destination_init(struct pl_destination *destination, const char *name);
void pl_destination_free(struct pl_destination *destination);

/* For a checkpoint. While that fails it goes to a temporary folder, and stderr is told where. */
void pl_destination_save(struct pl_destination *destination, struct pl_profile *profile,
			 bool durable);

/* The same for the last time. It makes a missing folder again, and its error names a spare file. */
int pl_destination_finish(struct pl_destination *destination, struct pl_profile *profile);

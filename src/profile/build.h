/* Building a new profile, and giving it a name. */
#pragma once

#include "profile/draft.h"
#include "profile/profile.h"
#include "profile/schema.h"

/* A new profile has no name, and lives in memory while it is small. */
int pl_profile_create(struct pl_profile **profile);

/*
 * Adds a row, in place of any that has its id or key. Call it as in
 * pl_profile_put(profile, PL_ROW(note, &note)). A failure is kept for pl_profile_commit().
 */
void pl_profile_put(struct pl_profile *profile, enum pl_table_id table, const void *record);

void pl_profile_remove(struct pl_profile *profile, enum pl_table_id table, uint64_t id);

struct pl_reference {
	uint64_t id, target;
};

/* Sets one column of some rows. */
void pl_profile_set_references(struct pl_profile *profile, enum pl_table_id table,
			       const char *column, const struct pl_reference *rows, size_t count);

/* Removes all rows of a table. */
void pl_profile_clear(struct pl_profile *profile, enum pl_table_id table);

/* Records that rows could not be made for lack of memory, so that the profile is never saved. */
void pl_profile_spoil(struct pl_profile *profile);
bool pl_profile_is_spoilt(const struct pl_profile *profile);

/* Completes the changes so far, or gives the first failure. More changes may follow. */
int pl_profile_commit(struct pl_profile *profile);

/* Commits, and makes the profile ready to be read. No changes may follow. */
int pl_profile_finish(struct pl_profile *profile);

/*
 * Commits, and gives a second handle that reads the profile as it is now. Close it before changes.
 */
int pl_profile_peek(struct pl_profile *profile, struct pl_window window,
		    struct pl_profile **reader);

/*
 * Writes what has been committed to a draft. With `durable` it survives a failure of the machine.
 */
int pl_profile_save(struct pl_profile *profile, const struct pl_draft *draft, int fd, bool durable);

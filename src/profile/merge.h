/* Reading the profiles of many ranks as one. */
#pragma once

#include "profile/profile.h"

/*
 * Each path is a profile or a folder of them. Many are merged into a temporary one, in which equal
 * names are one row and each process keeps its rank and host. Memory grows with the names, not with
 * the files. The window counts from the start of the earliest run.
 *
 * The files of one folder, or with `is_whole_job` any files, are taken for all that a job has left.
 * Ranks of an earlier job among them are left out, and totals are partial if a rank is missing.
 */
int pl_profile_open_all(char *const *paths, size_t count, bool is_whole_job,
			struct pl_window window, struct pl_profile **profile);

/* Reading the profiles of many ranks as one. */
#pragma once

#include "profile/profile.h"

/*
 * Each path is a profile or a folder of them. Many are merged into a temporary one, in which equal
 * names are one row and each process keeps its rank and host. Memory grows with the names, not with
 * the files. The window counts from the start of the earliest run.
 */
int pl_profile_open_all(char *const *paths, size_t count, struct pl_window window,
			struct pl_profile **profile);

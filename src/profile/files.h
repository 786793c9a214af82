/* From the paths that the user has named to the files of profiles. */
#pragma once

#include "base/vec.h"

/*
 * Appends the files. A folder stands for the profiles in it, in the order of their numbers. A file
 * that is named twice counts once.
 */
int pl_find_profiles(char *const *paths, size_t count, pl_strings *files);

/* Whether a file starts as a profile of any version does. It may still be damaged. */
bool pl_is_profile(int fd);

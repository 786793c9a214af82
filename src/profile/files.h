/* From the paths that the user has named to the files of profiles. */
#pragma once

#include "base/vec.h"

typedef PL_VEC(char *) pl_file_list;

/* A folder stands for the profiles in it, in the order of their numbers. A file named twice counts
 * once. */
int pl_find_profiles(char *const *paths, size_t count, pl_file_list *files);

void pl_file_list_free(pl_file_list *files);

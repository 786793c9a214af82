/* Finds the CUPTI that the program has loaded or would load. Two in one process do not work. */
#pragma once

#include "base/util.h"

#define PL_OLDEST_CUDA 12
#define PL_NEWEST_CUDA 13

/*
 * Copies the path of a loaded library whose file name begins with `start`, after skipping so many
 * others of the kind. `path` has PATH_MAX bytes.
 */
bool pl_find_loaded(const char *start, size_t skip, char *path);

/* Loads a CUPTI of a major version up to `newest`. It gives the handle, or NULL. */
void *pl_search_cupti(int newest);

#pragma once

#include "base/vec.h"

/* Adds a folder's names, sorted, without the hidden ones. Gives 0 or -errno, and no message. */
int pl_list_folder(const char *path, pl_strings *names);

/* A line on stderr for work that takes long, if that is a terminal. For the command alone. */
#pragma once

#include "base/util.h"

/* Work begins. Nothing shows for its first second. */
void pl_progress_begin(void);

/* Cheap enough for every step of a loop. `total` is 0 if unknown. */
void pl_progress(const char *what, uint64_t done, uint64_t total);

/* Clears the line, before other output. */
void pl_progress_end(void);

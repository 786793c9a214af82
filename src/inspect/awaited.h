/* Which thread waits for which, as far as glibc's mutexes and joins tell. */
#pragma once

#include "inspect/census.h"

/* Sets `awaited`, `awaits_end` and `is_deadlocked` of each thread. */
int pl_find_awaited(struct pl_census *census);

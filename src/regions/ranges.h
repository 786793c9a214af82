/* Ranges that need not nest, and may end on another thread than they began on. */
#pragma once

#include "base/util.h"

/* Gives an id that is not 0, or 0 if there is no memory. */
uint64_t pl_range_start(const char *name);

/* Adds a call with wall time only, at the top of this thread's tree. A wrong id is harmless. */
void pl_range_stop(uint64_t id);

/* Who the calling thread is to the collector, and where it is. Async-signal-safe. */
#pragma once

#include "channel/identity.h"

/* It remembers them, and so is not for a child of vfork(). */
struct pl_ids pl_own_ids(void);

/* The offset of the innermost open node in the channel, or 0. */
uint64_t pl_own_region(void);

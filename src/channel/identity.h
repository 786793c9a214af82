/* The ids by which the collector knows a thread of the measured program. Async-signal-safe. */
#pragma once

#include "channel/door.h"

/* How this process has reached the collector. All zeros if it has not. */
extern struct pl_route {
	struct pl_door door;
	uint64_t pid_namespace; /* the collector's */
	bool is_silent;		/* The door has not answered, and is not waited for again. */
} pl_route PL_HIDDEN;

/* If so, pl_find_own_ids() has to ask the collector. Otherwise it opens no file. */
bool pl_is_in_other_pid_namespace(void);

/* False if the collector cannot be asked. `ids` then has those of the thread's own namespace. */
bool pl_find_own_ids(struct pl_ids *ids);

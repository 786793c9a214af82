/* Takes kernel launches out of the channel while the program runs, so that their number is no
 * limit. */
#pragma once

#include "collect/run.h"

/* Stores the complete launches from before `until_ns`, up to which the tree knows all threads. */
int pl_drain_dispatches(struct pl_run *run, uint64_t until_ns);

/* Stores the rest, and says what is missing. */
int pl_finish_dispatches(struct pl_run *run);

void pl_free_dispatches(struct pl_run *run);

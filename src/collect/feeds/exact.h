/* Running the command under the Valgrind tool, and taking its counts. */
#pragma once

#include "collect/run.h"

/* Sets run->wrapper. */
int pl_exact_prepare(struct pl_run *run);

/* After the follower has finished: fills in the exact counters, and any instructions per function.
 */
int pl_exact_finish(struct pl_run *run);

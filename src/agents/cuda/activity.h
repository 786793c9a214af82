/* CUPTI's activity records, which say when each kernel ran. */
#pragma once

#include "base/util.h"

/* Has them delivered as the program runs, and at its exit. `counting` says that kernels are
 * replayed. */
bool pl_activity_start(bool counting);

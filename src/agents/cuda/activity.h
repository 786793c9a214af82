/* CUPTI's activity records, which say when each kernel ran. */
#pragma once

#include "base/util.h"

/* Has the records delivered from now to the exit. With `counting`, kernels are being replayed. */
bool pl_activity_start(bool counting);

/* CUPTI's activity records, which say when each kernel, copy and fill ran. */
#pragma once

#include "base/util.h"

/* Has the records delivered from now on. With `counting`, kernels are being replayed. */
bool pl_activity_start(bool counting);

/* Turns off what was started, and takes back the buffers. Work that has not ended is left out. */
void pl_activity_stop(void);

/* Takes the buffers whose work has all ended, or with `forced` all. False if CUPTI has failed. */
bool pl_activity_flush(bool forced);

/* Counts the buffers that CUPTI has brought. */
uint64_t pl_activity_deliveries(void);

bool pl_activity_has_dropped(void);

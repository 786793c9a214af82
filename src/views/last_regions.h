/* Prints the regions that were open when processes died, as a process's own crash dump does. */
#pragma once

#include "views/table.h"

int pl_put_last_regions(struct pl_profile *profile, struct pl_outlet *outlet);

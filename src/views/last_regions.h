/* The regions that were open when processes died, in the words of a process's own dump. */
#pragma once

#include "views/table.h"

int pl_put_last_regions(struct pl_profile *profile, const struct pl_outlet *outlet);

/* The lines that a summary opens with: where the time went, and what cost most. */
#pragma once

#include "views/table.h"

/* Writes nothing for a profile that has no wall time by stacks. */
int pl_put_answers(struct pl_profile *profile, struct pl_outlet *outlet);

/* The table of a diff: a line for each figure of each row. */
#pragma once

#include "views/diff/comparison.h"

/* `state` is that of the table, for a format that has one of the caller's; otherwise NULL. */
int pl_put_changes(const struct pl_diff_request *request, const struct pl_comparison *cmp,
		   struct pl_outlet *outlet, void *state);

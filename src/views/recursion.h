/* Lets totals be summed up the tree of stacks, with each recursion counted once. */
#pragma once

#include "profile/samples.h"

/*
 * `keys` has a number up to `last_key` for each stack's id, such as that of its innermost function.
 * Marks, by id, the stacks whose key is not 0 and is not that of one of their callers. The caller
 * frees the marks. NULL if there is no memory.
 */
bool *pl_find_outermost(const struct pl_samples *samples, const uint32_t *keys, size_t last_key);

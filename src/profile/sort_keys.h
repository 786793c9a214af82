/* A stable sort by number, for lists that are too long for qsort() to be quick. */
#pragma once

#include "base/util.h"

struct pl_sort_key {
	uint64_t value;
	size_t index; /* of the caller's item */
};

/* Puts the lowest value first. Gives 0 or -ENOMEM. */
int pl_sort_keys(struct pl_sort_key *keys, size_t count);

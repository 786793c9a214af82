/* Where this process has code. */
#pragma once

#include "base/vec.h"

/* All zeros is an empty one. */
struct pl_code_ranges {
	PL_VEC(struct pl_code_range { uint64_t start, end; }) ranges; /* rising */
	PL_VEC(char) lines; /* theirs, of /proc/self/maps */
};

/* Reads them anew. On failure there are none. */
int pl_code_ranges_read(struct pl_code_ranges *code);

/* Whether a word of a stack could be a return address. */
bool pl_is_in_code(const struct pl_code_ranges *code, uint64_t word);

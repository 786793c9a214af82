/*
 * A column of numbers in few bytes, as page/data/format.js reads it. Each cell is a varint: 0 for
 * an unknown number, 1 for a double that follows, or else 2 plus the zigzag code of its difference
 * from the last whole number. So a million rising times take two or three bytes each.
 */
#pragma once

#include "views/line.h"

/* All zeros is an empty one. It notes a lack of memory in `line`. */
struct pl_packed {
	struct pl_line line;
	size_t count;
	int64_t last;
};

/* PERFLOOM_UNKNOWN and NAN stand for an unknown number. */
void pl_pack_number(struct pl_packed *column, uint64_t number);
void pl_pack_real(struct pl_packed *column, double number);

/* Gives all cells, for the caller to free. NULL without memory, now or during the packing. */
double *pl_unpack(const struct pl_packed *column);

/* Leaves it empty. */
void pl_packed_free(struct pl_packed *column);

/* Matches the lines of two profiles, though an edit may have moved them. */
#pragma once

#include "views/diff/comparison.h"

/* Finds or adds the row for a line of one side alone. NULL if there is no memory. */
struct pl_diff_row *pl_add_diff_line(struct pl_comparison *cmp, int side, const char *function,
				     const char *file, uint32_t number, uint32_t checksum);

/*
 * After both sides: joins the rows of one function that have the same text and neighbours, and then
 * those that alone have the same text. Any other goes with the line that is as far from the last
 * such pair.
 */
int pl_match_diff_lines(struct pl_comparison *cmp);

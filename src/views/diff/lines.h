/*
 * Matches the lines of two profiles, though an edit may have moved them. Lines with the same
 * checksum in one function match. One that has none such matches the line that is as far from the
 * last match before it.
 */
#pragma once

#include "views/diff/comparison.h"

/* Finds or adds the row for a line of one side. NULL if there is no memory. */
struct pl_diff_row *pl_match_line(struct pl_comparison *cmp, int side, const char *function,
				  const char *file, uint32_t number, uint32_t checksum);

/* After both sides: joins the rows that are left over. */
int pl_match_edited_lines(struct pl_comparison *cmp);

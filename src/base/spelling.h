/* Names as people type them: letter case does not matter, and '_' is the same as '-'. */
#pragma once

#include "base/util.h"

#define PL_BLANKS " \t\r\n\v\f"

/* Cuts the blanks off the end in place, and gives what follows those at the start. */
char *pl_trim(char *text);

bool pl_same_name(const char *a, const char *b);

/* Finds the candidate that a mistyped name was most likely meant to be. */
struct pl_suggestion {
	const char *typed;
	const char *best; /* NULL while no candidate is close enough */
	size_t distance;
};

/* The candidate must outlive the suggestion. */
void pl_suggestion_offer(struct pl_suggestion *suggestion, const char *candidate);

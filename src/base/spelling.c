#include "base/spelling.h"

#include <string.h>

#define MAX_COMPARED 64

char *pl_trim(char *text)
{
	size_t length = strlen(text);

	while (length && strchr(PL_BLANKS, text[length - 1]))
		text[--length] = '\0';
	return text + strspn(text, PL_BLANKS);
}

/* Not tolower(), which follows the locale. */
static int fold(char c)
{
	if (c >= 'A' && c <= 'Z')
		return c - 'A' + 'a';
	return c == '_' ? '-' : c;
}

bool pl_same_name(const char *a, const char *b)
{
	while (*a && fold(*a) == fold(*b))
		a++, b++;
	return !*a && !*b;
}

/* The insertions, deletions, changes and swaps of neighbours that turn `a` into `b`. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
	uint8_t cost[MAX_COMPARED + 1][MAX_COMPARED + 1];

	for (size_t i = 0; i <= a_length; i++) {
		for (size_t j = 0; j <= b_length; j++) {
			uint64_t best = i + j;

			if (i && j) {
				best = cost[i - 1][j - 1] + (fold(a[i - 1]) != fold(b[j - 1]));
				best = pl_min(best, pl_min(cost[i - 1][j], cost[i][j - 1]) + 1);
			}
			if (i > 1 && j > 1 && fold(a[i - 1]) == fold(b[j - 2]) &&
			    fold(a[i - 2]) == fold(b[j - 1]))
				best = pl_min(best, cost[i - 2][j - 2] + 1U);
			cost[i][j] = (uint8_t)best;
		}
	}
	return cost[a_length][b_length];
}

void pl_suggestion_offer(struct pl_suggestion *suggestion, const char *candidate)
{
	const char *typed = suggestion->typed;
	size_t typed_length = strlen(typed), length = strlen(candidate);

	if (typed_length > MAX_COMPARED || length > MAX_COMPARED)
		return;

	size_t most = pl_max(typed_length / 3, 1);
	bool shortened = typed_length >= 3 && typed_length < length;

	for (size_t i = 0; shortened && i < typed_length; i++)
		shortened = fold(typed[i]) == fold(candidate[i]);
	if (!shortened && (length > typed_length + most || typed_length > length + most))
		return;

	size_t distance = edit_distance(typed, typed_length, candidate, length);

	if (distance > most && !shortened)
		return;
	if (!suggestion->best || distance < suggestion->distance) {
		suggestion->best = candidate;
		suggestion->distance = distance;
	}
}

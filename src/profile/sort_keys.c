#include "profile/sort_keys.h"

#include <string.h>

#include "base/error.h"

#define DIGIT_BITS 8
#define DIGIT_MASK ((1U << DIGIT_BITS) - 1)

static void sort_by_digit(const struct pl_sort_key *from, struct pl_sort_key *to, size_t count,
			  unsigned int shift)
{
	size_t places[DIGIT_MASK + 2] = { 0 };

	for (size_t i = 0; i < count; i++)
		places[(from[i].value >> shift & DIGIT_MASK) + 1]++;
	for (size_t digit = 1; digit <= DIGIT_MASK; digit++)
		places[digit] += places[digit - 1];
	for (size_t i = 0; i < count; i++)
		to[places[from[i].value >> shift & DIGIT_MASK]++] = from[i];
}

/* A radix sort from the lowest digit up, which skips the digits that all values share. */
int pl_sort_keys(struct pl_sort_key *keys, size_t count)
{
	uint64_t differing = 0;
	bool is_sorted = true;

	for (size_t i = 1; i < count; i++) {
		differing |= keys[i].value ^ keys[0].value;
		is_sorted &= keys[i - 1].value <= keys[i].value;
	}
	if (is_sorted)
		return 0;

	pl_autofree struct pl_sort_key *spare = calloc(count, sizeof(*spare));
	struct pl_sort_key *sorted = keys;

	if (!spare)
		return pl_fail_memory();
	for (unsigned int shift = 0; shift < 64; shift += DIGIT_BITS) {
		struct pl_sort_key *other = sorted == keys ? spare : keys;

		if (differing >> shift & DIGIT_MASK) {
			sort_by_digit(sorted, other, count, shift);
			sorted = other;
		}
	}
	if (sorted != keys)
		memcpy(keys, sorted, count * sizeof(*keys));
	return 0;
}

/* Adding rows to a new profile. The first failure is kept for pl_profile_finish(). */
#pragma once

#include "profile/database.h"

/* Text if there is any, else the number. */
struct pl_field {
	uint64_t number;
	const char *text;
	bool is_real;
	double real;
};

#define PL_NUMBER(value) ((struct pl_field){ .number = (value) })
#define PL_REAL(value) ((struct pl_field){ .is_real = true, .real = (value) })
#define PL_STRING(string) ((struct pl_field){ .number = PERFLOOM_UNKNOWN, .text = (string) })
#define PL_FIGURE(figure)          \
	PL_NUMBER((figure).value), \
		PL_STRING(pl_known(figure) ? pl_quality_name((figure).quality) : NULL)

/* `table` is a literal, and the fields are all of its columns. */
void pl_profile_insert(struct pl_profile *profile, const char *table, const struct pl_field *fields,
		       size_t count);

#define PL_INSERT(profile, table, ...)                                         \
	do {                                                                   \
		const struct pl_field fields[] = { __VA_ARGS__ };              \
		pl_profile_insert(profile, table, fields, ARRAY_SIZE(fields)); \
	} while (0)

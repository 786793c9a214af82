/* Finds the function that a user means, from all or a part of its name. */
#pragma once

#include "profile/samples.h"

struct pl_function_wish {
	const char *name;
	const char *within; /* a part of the path of its file or module, or NULL */
	enum {
		PL_ONE_FUNCTION,
		PL_NAMESAKES, /* all of one name, whatever their parameters, files and modules */
		PL_ALL_MATCHES,
	} takes;
	const char *advice; /* on how to choose among several */
};

/*
 * `chosen` has an item for each function's id, and one more. The samples tell which functions there
 * are, and which matter most; `more` may be NULL. If the wish fits none or too many, this writes
 * the candidates to stderr, and fails.
 */
int pl_choose_functions(const struct pl_function_wish *wish, const struct pl_samples *samples,
			const struct pl_samples *more, bool *chosen);

/* The length of a name without its parameters, or what else follows those. */
size_t pl_plain_name_length(const char *name);

/* Whether it is the name of the function that a compiler has made of an OpenMP construct's body. */
bool pl_is_outlined(const char *name);

/* How much of such a name is that of the parent; for any other name, all. */
size_t pl_parent_name_length(const char *name);

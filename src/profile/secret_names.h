/* What gives a secret away: the name in front of it, its own shape, or the program that gets it. */
#pragma once

#include "base/util.h"

enum pl_secrecy {
	PL_NO_SECRET,
	PL_MAYBE_SECRET, /* A name such as "key" or "pass" has everyday uses too. */
	PL_SECRET,
};

/* Judges the name of an option, a variable, a header or a JSON member by how it ends. */
enum pl_secrecy pl_judge_name(const char *name, size_t length);

/* Whether a value under such a name is plainly no secret, as in "--key 2" or "-DUSE_AUTH=ON". */
bool pl_is_harmless(enum pl_secrecy secrecy, const char *value, size_t length);

/* If a text is a key of a well-known shape, gives the length of its prefix, or else 0. */
size_t pl_match_key_shape(const char *text, size_t length);

/* An option that takes a secret only for some programs. */
struct pl_secret_option {
	const char *programs; /* Each name has a blank on both sides. */
	const char *letters;  /* The short options. */
	const char *switches; /* Those that may come in front in one word, as in "-su". */
	char after_user;   /* If not 0, the value is a user, this and the secret, also after --user.
			    */
	bool is_attached;  /* The next word is never its value. */
	bool runs_command; /* The options after the first operand are another program's. */
};

/* NULL unless the word names such a program. */
const struct pl_secret_option *pl_find_secret_option(const char *word);

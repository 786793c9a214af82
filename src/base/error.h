/*
 * A failing function returns a negative errno value, and leaves a message for people with the
 * calling thread. The function that knows the cause writes the message; its callers pass it on.
 */
#pragma once

#include <perfloom.h>

#include "base/util.h"

#define PL_EXIT_FAILURE 125 /* of perfloom itself, where it passes on a program's status */

extern PL_TLS const char *pl_error_text PL_HIDDEN;

/* perfloom_last_error() may be among the arguments. */
void pl_set_error(const char *format, ...) PL_PRINTF(1, 2);

/* Sets the message, and gives -code. A macro, so that analysers see that it is never 0. */
#define pl_fail(code, ...) (pl_set_error(__VA_ARGS__), -(code))

/* The same with errno as the code, and its text after a colon. */
#define pl_fail_errno(format, ...)                                  \
	({                                                          \
		const int failed_with = errno > 0 ? errno : EIO;    \
		pl_fail(failed_with, format ": %m", ##__VA_ARGS__); \
	})

/* The async-signal-safe form. */
static inline int pl_fail_literal(int code, const char *literal)
{
	pl_error_text = literal;
	return -code;
}

static inline int pl_fail_memory(void)
{
	return pl_fail_literal(ENOMEM, "out of memory");
}

/* The names under which CPython is installed. */
#pragma once

#include "base/util.h"

/* Such as python, python3.12 or python3.14t. `name` is the last part of a path. */
static inline bool pl_is_python_program(const char *name)
{
	if (!pl_starts_with(name, "python"))
		return false;
	name += strlen("python");
	return !name[strspn(name, "0123456789.dmt")];
}

/* That, or a library such as libpython3.12.so.1.0. */
static inline bool pl_is_interpreter_file(const char *name)
{
	return pl_is_python_program(name) || pl_starts_with(name, "libpython2") ||
	       pl_starts_with(name, "libpython3");
}

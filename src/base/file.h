/* The small text files of /proc and /sys, and switches in the environment. Async-signal-safe. */
#pragma once

#include <sys/types.h>

#include "base/util.h"

/* Reads what fits, without the last newline. Gives the length or -errno, and sets no message. */
ssize_t pl_read_text(const char *path, char *text, size_t size);

bool pl_read_number(const char *path, long *value);

/* True if the variable is set, and not to "", "0", "no", "off" or "false". */
bool pl_env_flag(const char *name);

/* The last part of a module's path. Every Python package has an __init__.py, so that gets two. */
static inline const char *pl_module_name(const char *path)
{
	const char *name = basename(path);

	if (name == path || strcmp(name, "__init__.py") != 0)
		return name;

	const char *slash = memrchr(path, '/', (size_t)(name - 1 - path));

	return slash ? slash + 1 : path;
}

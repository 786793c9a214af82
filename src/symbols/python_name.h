/*
 * The qualified name of a Python function, such as Model.forward. Before 3.11 a frame knows only
 * the last part, so the rest is looked up in the source.
 */
#pragma once

#include "symbols/code.h"

/* For the caller to free. NULL if there is no memory. */
char *pl_python_name(const struct pl_code *function);

/*
 * The same from the text of a file. If the function does not start at `first_line`, as after an
 * edit, the name stays as it is.
 */
char *pl_qualify_python_name(const char *source, size_t size, const char *name,
			     uint32_t first_line);

/* Reading one of CPython's strings as UTF-8. Async-signal-safe. */
#pragma once

#include "python/stack.h"

#define PL_MOST_PYTHON_STRING_BYTES 1000

/*
 * Writes up to that many bytes, with no terminator, and gives their number; -1 if there is no
 * string at the address. One of a subclass of str keeps its text elsewhere, and reads as empty.
 */
ssize_t pl_read_python_string(struct pl_python_process *process, uint64_t address,
			      char to[static PL_MOST_PYTHON_STRING_BYTES]);

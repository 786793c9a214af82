/* CPython's tables that lead from bytecode to lines. Async-signal-safe. */
#pragma once

#include "python/layout.h"

/*
 * Gives the line of the instruction with this index, relative to the first line of its code. One
 * that belongs to no line, as some jumps do, gets the line before it. The table is untrusted.
 */
int32_t pl_python_line_at(enum pl_python_line_format format, const uint8_t *table, size_t size,
			  uint64_t index);

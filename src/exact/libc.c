/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What base/map.c and base/vec.c need of libc. Valgrind ends the program if it has no memory. */
#include "exact/tool.h"

#include <pub_tool_libcbase.h>
#include <pub_tool_mallocfree.h>

#include "base/error.h"

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved. */
void *calloc(size_t count, size_t size)
{
	return VG_(calloc)("perfloom", count, size);
}

void *reallocarray(void *array, size_t count, size_t size)
{
	return VG_(realloc)("perfloom", array, count * size);
}

void free(void *memory)
{
	VG_(free)(memory);
}

int memcmp(const void *left, const void *right, size_t size)
{
	return VG_(memcmp)(left, right, size);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

/* Nothing sets it, since no allocation fails. */
PL_TLS const char *pl_error_text;

/* The names of C++ and Rust. */
#pragma once

#define HAVE_DECL_BASENAME 1 /* or its header declares another */
#include <libiberty/demangle.h>

/* For the caller to free. NULL if the symbol is not mangled. */
static inline char *pl_demangle(const char *symbol)
{
	return cplus_demangle(symbol, DMGL_AUTO | DMGL_PARAMS | DMGL_ANSI);
}

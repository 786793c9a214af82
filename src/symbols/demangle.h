/* The names of C++, Rust and Fortran. */
#pragma once

/* For the caller to free. NULL if the symbol is not mangled, or its name would be over 1 MB. */
char *pl_demangle(const char *symbol);

/*
 * Masks the passwords, tokens and keys of a command line, since profiles get shared. It is a
 * heuristic, whose rules docs/commands.md lists. Masking a line again changes nothing.
 */
#pragma once

#include "base/vec.h"

#define PL_MASK "***"

/* Adds a masked copy of each word of a command to `masked`. The words end with NULL. */
int pl_mask_words(char *const *words, pl_strings *masked);

/* The same for a line that is quoted for a shell. The caller frees it. NULL without memory. */
char *pl_mask_line(const char *line);

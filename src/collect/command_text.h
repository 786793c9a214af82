/* Command lines as a profile stores them: as a shell would need them, and with secrets masked. */
#pragma once

#include "collect/collect.h"

/* The caller frees these. They give NULL if there is no memory. */

char *pl_command_text(const struct pl_collect_options *options);

/*
 * The words of a process after the first, in about 2 kB. "..." stands for those that are left out,
 * and comes last if `has_more`. The words end with NULL.
 */
char *pl_arguments_text(char *const *words, bool has_more);

/* The command as a profile stores it. */
#pragma once

#include "collect/collect.h"

/*
 * Gives it as a shell would need it, with the values of passwords, tokens and keys masked, since
 * profiles get shared. The caller frees it. NULL if there is no memory.
 */
char *pl_command_text(const struct pl_collect_options *options);

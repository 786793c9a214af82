/* Looks for a library that a Python wheel has brought, where the loader would not find it. */
#pragma once

#include "base/util.h"

/*
 * Whether a file whose name starts with `stem` lies among the packages of a Python that the command
 * may run: one on the command line or in PATH, or one that gets the packages of PYTHONPATH.
 */
bool pl_wheels_have(char *const *command, const char *stem);

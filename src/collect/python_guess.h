/* Guessing, before a command runs, whether it or its descendants run Python. */
#pragma once

#include "base/util.h"

/*
 * True if a word of the command, or of a script that it names, is Python or a file of it, or if it
 * names a program that is written in Python or linked with it.
 */
bool pl_may_run_python(char *const *command);

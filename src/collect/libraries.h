/* Guessing, before a command runs, whether it or its descendants can load a library. */
#pragma once

#include "base/util.h"

/* Whether a program on the command line mentions one of `names`. Both lists end with NULL. */
bool pl_command_links(char *const *command, const char *const *names);

/*
 * True if the loader's cache, LD_LIBRARY_PATH or ROCm's folder has a library whose name starts with
 * one of `names`, or a program on the command line mentions one. Both lists end with NULL.
 */
bool pl_may_load(char *const *command, const char *const *names);

/*
 * A GPU runtime finds its agent only by a variable. For `env -i` with a program that links a
 * runtime, this gives the word after the option. For any other command it gives NULL.
 */
char *const *pl_find_gpu_program_behind_env(char *const *command);

/* What a command is likely to run, from its words and the files that they name. */
#pragma once

#include "counters/tasks.h"

/*
 * True if a word of the command, or of a script that it names, is Python or a file of it, or if it
 * names a program that is written in Python or linked with it.
 */
bool pl_may_run_python(char *const *command);

/* Whether the program of one of the processes was built so, or without those one of the command. */
bool pl_may_keep_frame_pointers(char *const *command, const pl_tid_list *pids);

/* Whether a word of the command names a static program. */
bool pl_may_run_static(char *const *command);

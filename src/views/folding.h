/*
 * Hides the interpreter's own functions from stacks that have Python's frames, so that its time
 * goes to the Python function that it runs. What starts the process or the thread goes too.
 */
#pragma once

#include "views/activities.h"

/* Whether a frame of such a stack is hidden. `is_outermost` says that all its callers are. */
bool pl_is_folded(const char *function, enum pl_role role, bool is_outermost);

/*
 * For lines: the frame whose own time a stack's is. Below Python that is the innermost with a line
 * that the user can work on, so libc's, the kernel's and the standard library's C code are passed
 * over.
 */
uint32_t pl_owning_line(const struct pl_samples *samples, const struct pl_function_role *roles,
			uint32_t stack_id);

/* Without Python, each stack owns its time, and none is folded. */
bool pl_has_python(const struct pl_samples *samples);

/* Adds the folded stacks, and gives the samples those. */
int pl_fold_interpreter(struct pl_samples *samples);

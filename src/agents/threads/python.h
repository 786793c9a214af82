/*
 * The Python frames of a sample. The handler reads them as it copies the stack, so both halves are
 * of the same instant. Async-signal-safe.
 */
#pragma once

#include "python/stack.h"

/* Finds the interpreter that the program was linked with, if it is one that we know. */
void pl_python_attach(void);

bool pl_has_python(void);

/*
 * Writes the calling thread's stack, and gives its size. One that makes no sense has no frames.
 * Gives 0 if the agent cannot look, which leaves that to the collector.
 */
size_t pl_take_python_stack(struct pl_python_stack *stack, size_t room);

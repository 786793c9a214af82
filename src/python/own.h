/*
 * The Python frames of the calling thread. They are read along with its native stack, so both
 * halves are of the same instant. Async-signal-safe.
 */
#pragma once

#include "python/stack.h"

/* Finds the interpreter that the program was linked with, if it is one that we know. */
void pl_python_attach(void);

bool pl_has_python(void);

/* False once the interpreter has begun to free the frames of threads that still run. */
bool pl_is_python_running(void);

/*
 * Writes the stack, and gives its size. One that makes no sense has no frames. Gives 0 if there is
 * no interpreter. These two make the system calls of PL_NEEDS_PROBES.
 */
size_t pl_take_python_stack(struct pl_python_stack *stack, size_t room);

/*
 * Gives a hash of where each frame stands, which is far quicker. It needs an interpreter, and the
 * thread has to be inside a call of native code, so that none of its frames is half made.
 */
uint64_t pl_hash_own_python_stack(void);

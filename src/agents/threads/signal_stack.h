/*
 * A signal's frame takes up to 12 KB, for which a thread or a coroutine may have no room. So
 * samples run on a signal stack, and the program's calls of sigaltstack() see only what it has set
 * itself.
 *
 *   The program has      The kernel has
 *   no signal stack      the agent's
 *   a small one          a substitute with room for the program's handlers and a sample on top
 *   a large one          that one
 */
#pragma once

#include "agents/threads/watched.h"

/* These are for the calling thread. */

/* False if there is no memory for it. */
bool pl_signal_stack_start(struct pl_watched *thread);

/* Gives the kernel what the program has. False if that fails. */
bool pl_signal_stack_stop(struct pl_watched *thread);

/* Sends a command line to the collector. Async-signal-safe, and safe in a child of vfork(). */
#pragma once

#include "channel/arguments.h"
#include "channel/queue.h"

extern struct pl_queue pl_arguments_queue PL_HIDDEN; /* It has no head if nobody wants them. */

/* If the queue is full it sends nothing, and the collector looks in /proc. */
void pl_send_arguments(enum pl_arguments_kind kind, pid_t pid, char *const *words);

/*
 * The handler of overflow signals.
 *
 * A signal only says "look": the handler reads the watched sets of its thread, and calls back for
 * every period that has passed. So signals may merge, come late or come from a mere timer, and no
 * period is lost. That lets the default be SIGURG, which does not queue and is ignored by default:
 * one that is pending at an exec, or when the program resets its handlers, does no harm.
 */
#pragma once

#include <signal.h>

/* The handlers that the program had installed before ours. */
extern struct sigaction pl_earlier_actions[NSIG];

void pl_dispatch_overflow(int signal, siginfo_t *info, void *context);

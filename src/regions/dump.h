/* The handler of fatal signals. */
#pragma once

#include <signal.h>

extern struct sigaction pl_before_crash_handler[NSIG];

void pl_handle_crash(int signal, siginfo_t *info, void *context);

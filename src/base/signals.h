/* What the library's signal handlers have in common. Async-signal-safe. */
#pragma once

#include <signal.h>
#include <sys/syscall.h>

#include "base/util.h"

static inline bool pl_has_handler(const struct sigaction *action)
{
	return action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN;
}

static inline void pl_call_handler(const struct sigaction *action, int signal, siginfo_t *info,
				   void *context)
{
	if (action->sa_flags & SA_SIGINFO)
		action->sa_sigaction(signal, info, context);
	else
		action->sa_handler(signal);
}

static inline void pl_restore_default(int signal)
{
	sigaction(signal, &(struct sigaction){ .sa_handler = SIG_DFL }, NULL);
}

/* Sends the calling thread a signal that keeps `info`, which raise() cannot. False on failure. */
static inline bool pl_signal_self(int signal, siginfo_t *info)
{
	return syscall(SYS_rt_tgsigqueueinfo, getpid(), gettid(), signal, info) == 0;
}

/* False if none is pending. `info` may be NULL. Unlike sigtimedwait(), no cancellation point. */
static inline bool pl_take_pending(int signal, siginfo_t *info)
{
	uint64_t mask = 1ULL << (signal - 1);
	struct timespec no_wait = { 0 };

	return syscall(SYS_rt_sigtimedwait, &mask, info, &no_wait, sizeof(mask)) == signal;
}

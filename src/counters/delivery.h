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

#include "counters/set.h"

/* The handlers that the program had installed before ours. */
extern struct sigaction pl_earlier_actions[NSIG];

void pl_deliver_overflow(int signal, siginfo_t *info, void *context);

/*
 * A real-time signal, as PAPI's is, queues while it is blocked. Once the user's queue is full the
 * kernel sends SIGIO in its place, which by default kills. This handler of SIGIO empties the queue
 * instead, and leaves a SIGIO that a process has sent as deadly as it was.
 */
extern int pl_queued_signal;
void pl_survive_full_queue(int signal, siginfo_t *info, void *context);

/* Gives how many periods of an event have passed at `totals` and have had no callback yet. */
uint64_t pl_periods_owed(const struct perfloom_set *set, size_t index,
			 const struct pl_reading *totals);

/* Has the handler look at the calling thread's sets, as soon as `signal` is not blocked. */
void pl_raise_overflow(int signal);

/* Whether a set is still open after a callback. The caller is its owner, and is in the gate. */
bool pl_own_set_is_open(const struct perfloom_set *set);

/*
 * The handler of overflow signals.
 *
 * A signal only says "look": the handler reads the watched sets of its thread, and calls back for
 * every period that has passed. So signals may merge, come late or come from a mere timer, and no
 * period is lost. That lets perf events send SIGURG, which does not queue and is ignored by
 * default: one that is pending at an exec, or when the program resets its handlers, does no harm.
 *
 * A set may have another signal, as PAPI's do, whose blocking holds its callbacks back. The kernel
 * sends that one only from timers, whose signals neither pile up nor outlive an exec.
 */
#pragma once

#include <signal.h>

#include "counters/set.h"

#define PL_EVENT_SIGNAL SIGURG

/* The handlers that the program had installed before ours. */
extern struct sigaction pl_earlier_actions[NSIG];

/* The signal of those sets that do not have PL_EVENT_SIGNAL, or 0. */
extern int pl_other_overflow_signal;

void pl_deliver_overflow(int signal, siginfo_t *info, void *context);

/* Gives how many periods of an event have passed at `totals` and have had no callback yet. */
uint64_t pl_periods_owed(const struct perfloom_set *set, size_t index,
			 const struct pl_reading *totals);

/* Has the handler look at the calling thread's sets, as soon as `signal` is not blocked. */
void pl_raise_overflow(int signal);

/* Whether a set is still open after a callback. The caller is its owner, and is in the gate. */
bool pl_own_set_is_open(const struct perfloom_set *set);

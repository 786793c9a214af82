/*
 * The calls that launch, copy or wait, seen in the thread that makes them.
 *
 * The runtime works through the driver, so all is noted there, once. The runtime's own calls give
 * waits their names, and tell of failed launches: it refuses some itself, and may try others again.
 */
#pragma once

#include "agents/cuda/library.h"

/* Becomes CUPTI's subscriber, of which a process has one. */
CUptiResult pl_calls_subscribe(bool counting);
void pl_calls_unsubscribe(void);

/* Lets the calls pass that start from now on. Those that have started are followed to their end. */
void pl_calls_ignore_new(void);

/* Whether a thread is in a call that may have a turn at the counters. */
bool pl_calls_are_open(void);

/* Whether this thread is amid a call that is no wait, where it may hold our locks or CUPTI's. */
bool pl_calls_may_hold_lock(void);

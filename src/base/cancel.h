/*
 * close() and read() act on a pending pthread_cancel(). In the agent they would end a thread at a
 * point where the program has none, such as before its first instruction.
 */
#pragma once

#include <pthread.h>

#include "base/util.h"

static inline int pl_hold_off_cancel(void)
{
	int state;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
	return state;
}

static inline void pl_allow_cancel(const int *state)
{
	pthread_setcancelstate(*state, NULL);
}

/* To the end of the block. */
#define PL_UNCANCELLED                                                             \
	const int cancel_state __attribute__((cleanup(pl_allow_cancel), unused)) = \
		pl_hold_off_cancel()

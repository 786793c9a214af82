/*
 * The turnstile, at which a thread of the program waits until the collector has opened perf events
 * on it. The collector holds them, so the program keeps all its descriptors, and the counts outlive
 * an exec or a kill. All of this is async-signal-safe.
 *
 * A thread puts a request into a free slot, rings the bell, and sleeps until the slot is free
 * again. The bell and the slots are futexes.
 */
#pragma once

#include <limits.h>
#include <linux/futex.h>
#include <sys/syscall.h>

#include "base/util.h"
#include "channel/layout.h"

/* A request is a thread's id, as the collector sees it, with these bits. */
enum pl_request {
	PL_REQUEST_TID = (1 << 24) - 1,
	PL_REQUEST_NEWBORN = 1 << 24, /* It wants a gauge, and has done none of its work yet. */
	PL_REQUEST_RUNNING = 1 << 25, /* It wants a gauge, unless it has had one all along. */
	PL_REQUEST_LEAVING = 1 << 26, /* It has sent PL_REPORT_LEAVE, and wants that taken in. */
	PL_REQUEST_IS_LATE = 1 << 27, /* The thread has gone on without an answer. */
};

static inline void pl_turnstile_wake(uint32_t *word)
{
	syscall(SYS_futex, word, FUTEX_WAKE, INT_MAX);
}

static inline void pl_turnstile_ring(struct pl_turnstile *turnstile)
{
	__atomic_fetch_add(&turnstile->bell, 1, __ATOMIC_SEQ_CST);
	pl_turnstile_wake(&turnstile->bell);
}

/*
 * A thread's CPU time without a system call.
 *
 * The kernel bumps the lock word in an event's mapped page each time it puts the thread on a CPU.
 * While that word stands still the thread has not left its CPU, and its CPU time has advanced as
 * the ticks have. The kernel does not promise this, so pl_cputime_open() tests it.
 *
 * Ticks also pass while a hypervisor has taken the CPU away, which the thread's clock leaves out.
 * Asking the kernel again after a millisecond keeps the two within that of each other.
 */
#pragma once

#include "base/clock.h"

struct pl_cputime {
	const uint32_t *lock_word;
	/* The next three hold the lock word, the ticks and the CPU time at the last system call. */
	uint32_t seen;
	uint64_t ticks;
	uint64_t ns;
	uint64_t scale;	  /* A copy of pl_tick_scale(). */
	uint64_t horizon; /* For how many ticks a read may extrapolate; 0 on the plain path. */
	uint64_t latest;  /* The last result. No later one falls below it. */
	bool syncing;	  /* Keeps a signal handler out of a pl_cputime_sync() in progress. */
	bool opened;
	void *page; /* The event's mapped page; NULL on the plain path. */
};

/* Sets up the plain path, which is a system call for each read. */
void pl_cputime_init(struct pl_cputime *clock);

/* Moves to the fast path if it can. Call it on the clock's thread, under PL_LOCK_THREADS. */
void pl_cputime_open(struct pl_cputime *clock);

/* Goes back to the plain path. A forked child has no page, and calls pl_cputime_init() instead. */
void pl_cputime_close(struct pl_cputime *clock);

/* The rest is async-signal-safe, and for the clock's own thread only. */

/* Asks the kernel for the time, and has later reads extrapolate from there. */
uint64_t pl_cputime_sync(struct pl_cputime *clock);

/* Extrapolates to `ticks`, which were read just now. False if pl_cputime_sync() is needed. */
PL_INLINE bool pl_cputime_at(struct pl_cputime *clock, uint64_t ticks, uint64_t *ns)
{
	barrier();

	uint64_t base = READ_ONCE(clock->ticks);

	barrier();

	uint64_t elapsed = ticks - base;

	if (unlikely(elapsed >= clock->horizon) ||
	    unlikely(READ_ONCE(*clock->lock_word) != clock->seen))
		return false;

	uint64_t now = pl_max(clock->ns + (elapsed * clock->scale >> 32), clock->latest);

	/* A signal handler may have synchronised the clock between those loads. */
	barrier();
	if (unlikely(READ_ONCE(clock->ticks) != base))
		return false;
	WRITE_ONCE(clock->latest, now);
	*ns = now;
	return true;
}

PL_INLINE uint64_t pl_cputime_read(struct pl_cputime *clock)
{
	uint64_t ns;

	return likely(pl_cputime_at(clock, pl_cpu_counter(), &ns)) ? ns : pl_cputime_sync(clock);
}

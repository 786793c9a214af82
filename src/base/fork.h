/*
 * Fork detection, and the library's locks.
 *
 * _Fork() and a raw clone() skip the atfork handlers, so a fork is detected instead: the kernel
 * zeroes one page in every child. State that must not cross a fork carries the generation in
 * which it was made. The locks are in the same page, and so are free in every child.
 */
#pragma once

#include <pthread.h>

#include "base/util.h"

/* Taken in this order. Never in a signal handler. */
enum pl_lock_id {
	PL_LOCK_PAPI_HIGH,
	PL_LOCK_PAPI,
	PL_LOCK_GPU_AGENT, /* for their own tables; never held across a call of the runtime */
	PL_LOCK_GPU_CAPTURE,
	PL_LOCK_LAUNCH_STACKS,
	PL_LOCK_LAUNCHES,
	PL_LOCK_IMPORTS,
	PL_LOCK_REGIONS,
	PL_LOCK_LIBPFM,
	PL_LOCK_THREADS,
	PL_LOCK_CHANNEL,
	PL_NR_LOCKS,
};

struct pl_wiped_page {
	unsigned int generation; /* 0 in a child that has not yet asked */
	struct {
		pthread_mutex_t mutex;
		int cancel_state;
	} locks[PL_NR_LOCKS];
};

extern struct pl_wiped_page *pl_wiped PL_HIDDEN;

/* Never 0, and different from that of every ancestor. Async-signal-safe. */
unsigned int pl_generation(void);

PL_INLINE bool pl_generation_is(unsigned int generation)
{
	return READ_ONCE(pl_wiped->generation) == generation;
}

/* A thread cannot be cancelled while it holds a lock, and fork() waits for the holder. */
void pl_lock(enum pl_lock_id id);
void pl_unlock(enum pl_lock_id id);

static inline void pl_unlock_at_exit(const enum pl_lock_id *id)
{
	pl_unlock(*id);
}

/* Holds a lock to the end of the block. */
#define PL_GUARD(id)                                                                          \
	const enum pl_lock_id held_##id __attribute__((cleanup(pl_unlock_at_exit), unused)) = \
		(pl_lock(id), id)

/* What the library holds for a thread, from its first call to its exit. */
#pragma once

#include "base/fork.h"
#include "base/list.h"
#include "counters/cputime.h"

enum pl_gate {
	PL_GATE_OPEN,
	PL_GATE_OWNER, /* the thread itself is starting or stopping a set, or in a callback */
	PL_GATE_GUEST, /* another thread is taking one of its sets away */
};

struct pl_thread {
	unsigned int generation;
	pid_t tid;
	struct pl_cputime cputime;
	/*
	 * `sets` changes under PL_LOCK_THREADS and the gate. The thread walks it with the gate
	 * alone, since an overflow callback cannot take a lock.
	 */
	enum pl_gate gate;
	struct pl_link *sets;
	struct pl_link link;
	void (*on_exit)(void); /* for a higher layer: called first, with no lock held */
};

/* NULL before the first call. After a fork, its generation shows that it is the parent's. */
extern PL_TLS struct pl_thread *pl_self PL_HIDDEN;

/* The next three are for callers that hold PL_LOCK_THREADS. */

/* In a forked child, drops what belongs to the parent. */
void pl_threads_settle(void);

/* The calling thread's state, or NULL if there is no memory for it. */
struct pl_thread *pl_thread_get(void);

/* The list of the sets that belong to no thread. */
struct pl_link **pl_unowned_sets(void);

/* The gate is async-signal-safe. */

static inline void pl_gate_leave(struct pl_thread *thread)
{
	PUBLISH(thread->gate, PL_GATE_OPEN);
}

/* Never waits. */
static inline bool pl_gate_try(struct pl_thread *thread, enum pl_gate who)
{
	enum pl_gate open = PL_GATE_OPEN;

	return __atomic_compare_exchange_n(&thread->gate, &open, who, false, __ATOMIC_ACQUIRE,
					   __ATOMIC_RELAXED);
}

/* Gives false if the thread was inside already, and must then not leave. A guest is soon gone. */
static inline bool pl_gate_enter(struct pl_thread *thread, enum pl_gate who)
{
	while (!pl_gate_try(thread, who)) {
		if (who == PL_GATE_OWNER && READ_ONCE(thread->gate) == PL_GATE_OWNER)
			return false;
		sched_yield();
	}
	return true;
}

/* The calling thread's CPU time, by the fast path where there is one. */
uint64_t pl_own_cpu_ns(void);

/* pl_ticks_init() for any thread. Gives whether ticks come from the CPU's counter. */
bool pl_start_ticks(void);

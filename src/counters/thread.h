/* What the library holds for a thread, from its first call to its exit. */
#pragma once

#include "base/fork.h"
#include "base/list.h"
#include "counters/cputime.h"

/* A thread's gate guards its list of sets, as a lock that its signal handler can try for. */
enum pl_gate {
	PL_GATE_OPEN,
	PL_GATE_OWNER, /* The thread itself is starting or stopping a set, or is in a callback. */
	PL_GATE_GUEST, /* Another thread is closing, stopping or resetting one of its sets. */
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
	void (*on_exit)(void); /* A higher layer's hook. It runs first at the exit, with no lock. */
};

/* NULL before the thread's first call. In a forked child it starts with the old generation. */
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

/* Enters the gate if it is open, and never waits. */
static inline bool pl_gate_try(struct pl_thread *thread, enum pl_gate who)
{
	enum pl_gate open = PL_GATE_OPEN;

	return __atomic_compare_exchange_n(&thread->gate, &open, who, false, __ATOMIC_ACQUIRE,
					   __ATOMIC_RELAXED);
}

/* Waits for the gate. False if the owner was inside already; that call must then not leave. */
static inline bool pl_gate_enter(struct pl_thread *thread, enum pl_gate who)
{
	while (!pl_gate_try(thread, who)) {
		if (who == PL_GATE_OWNER && READ_ONCE(thread->gate) == PL_GATE_OWNER)
			return false;
		sched_yield();
	}
	return true;
}

static inline void pl_gate_leave_at_exit(struct pl_thread *const *thread)
{
	if (*thread)
		pl_gate_leave(*thread);
}

/* Stays in a thread's gate to the end of the block. With NULL for the thread it does nothing. */
#define PL_IN_GATE(thread, who)                                           \
	struct pl_thread *const gate_held                                 \
		__attribute__((cleanup(pl_gate_leave_at_exit), unused)) = \
			(thread) && pl_gate_enter(thread, who) ? (thread) : NULL

/* The calling thread's CPU time, by the fast path where there is one. */
uint64_t pl_own_cpu_ns(void);

/* Calls pl_ticks_init() under a lock. Gives whether ticks come from the CPU's counter. */
bool pl_start_ticks(void);

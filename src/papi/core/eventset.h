/* An event set: a list of codes and its settings, and the counter set that serves them. */
#pragma once

#include <perfloom.h>

#include "base/fork.h"
#include "base/vec.h"
#include "papi/core/internal.h"

/* One event of a set. */
struct pl_papi_slot {
	int code;
	int threshold;	  /* The period of overflow, or 0 for none. */
	bool in_software; /* The program has asked that overflow be found by polling. */
	int profile_flags;
	int nr_histograms; /* With none, an overflow goes to the set's handler. */
	PAPI_sprofil_t *histograms;
};

/* The options of a set, which PAPI_cleanup_eventset() puts back to their defaults. */
struct pl_papi_settings {
	bool has_component;
	bool multiplexed;
	bool inherits;
	bool on_cpu;
	int domain;
	int granularity;
	int cpu;
	pid_t attached; /* The task that the set counts, or 0. */
};

struct pl_papi_set {
	struct perfloom_set *counters; /* It is NULL while the set has no events. */
	bool in_use;
	bool running;
	bool has_offsets;
	int handle;
	unsigned int generation;
	pid_t user; /* The thread that opened `counters`. */
	PL_VEC(struct pl_papi_slot) slots;
	struct pl_papi_settings settings;
	PAPI_overflow_handler_t handler;
	long long offsets[PERFLOOM_MAX_EVENTS]; /* What PAPI_write() has added to the counts. */
};

#define PL_PAPI_SHELF 256
#define PL_PAPI_SHELVES 1024

/*
 * The sets by handle, in arrays ("shelves") that never move. A set is never freed, only used again,
 * so looking one up needs no lock.
 */
extern struct pl_papi_set **pl_papi_shelves[PL_PAPI_SHELVES] PL_HIDDEN;

/* Gives the set with this handle, even one of the parent process, or NULL. Async-signal-safe. */
static inline struct pl_papi_set *pl_papi_any_set(int handle)
{
	unsigned int index = (unsigned int)handle;

	if (unlikely(index >= PL_PAPI_SHELF * PL_PAPI_SHELVES))
		return NULL;

	struct pl_papi_set **shelf =
		__atomic_load_n(&pl_papi_shelves[index / PL_PAPI_SHELF], __ATOMIC_ACQUIRE);
	struct pl_papi_set *set =
		shelf ? __atomic_load_n(&shelf[index % PL_PAPI_SHELF], __ATOMIC_ACQUIRE) : NULL;

	return set && READ_ONCE(set->in_use) ? set : NULL;
}

/* The same, for a set of this process. */
static inline struct pl_papi_set *pl_papi_set(int handle)
{
	struct pl_papi_set *set = pl_papi_any_set(handle);

	return set && set->generation == pl_generation() ? set : NULL;
}

/* The handle of the set that this thread last started in order to count itself, or PAPI_NULL. */
extern PL_TLS int pl_papi_started_here PL_HIDDEN;

/* The callback of the counters for a slot with a threshold. Its data is the set. */
perfloom_overflow_fn pl_papi_on_overflow;

/* The rest gives PAPI's error codes, and does not record them. */

/* Finds a set that may be changed. */
int pl_papi_stopped_set(int handle, struct pl_papi_set **set);

/* Gives the index of the event's slot, or -1 if the set does not have the event. */
int pl_papi_position(const struct pl_papi_set *set, int code);

/* Opens counters for the set as it now is. On failure it keeps those that it had. */
int pl_papi_connect(struct pl_papi_set *set);

/* Has the counters call back at the threshold of one slot. */
int pl_papi_watch(struct pl_papi_set *set, struct perfloom_set *counters, size_t position);

/* Gives the set its component unless it has one, and with that the defaults that hold now. */
void pl_papi_bind(struct pl_papi_set *set);

/* Ends all sets. One that another live thread has opened is freed later. */
void pl_papi_end_sets(void);

/* The set that counts the calling thread and is running, or NULL. */
struct pl_papi_set *pl_papi_running_set(void);

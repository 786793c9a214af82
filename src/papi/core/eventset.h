/* An event set: a list of codes and its settings, and the counter set that serves them. */
#pragma once

#include <perfloom.h>

#include "base/vec.h"
#include "papi/core/internal.h"

struct pl_papi_slot {
	int code;
	int threshold; /* 0: no overflow */
	bool in_software;
	int profile_flags;
	int nr_histograms; /* 0: overflow goes to the handler */
	PAPI_sprofil_t *histograms;
};

/* What cleaning a set up puts back. */
struct pl_papi_settings {
	bool has_component;
	bool multiplexed;
	bool inherits;
	bool on_cpu;
	int domain;
	int granularity;
	int cpu;
	pid_t attached; /* or 0 */
};

struct pl_papi_set {
	struct perfloom_set *counters; /* NULL while it has no events */
	bool in_use;
	bool running;
	bool has_offsets;
	int handle;
	unsigned int generation;
	pid_t user; /* the thread that opened `counters` */
	PL_VEC(struct pl_papi_slot) slots;
	struct pl_papi_settings settings;
	PAPI_overflow_handler_t handler;
	long long offsets[PERFLOOM_MAX_EVENTS]; /* of PAPI_write() */
};

#define PL_PAPI_SHELF 256
#define PL_PAPI_SHELVES 1024

/* A set is never freed, only used again, so that looking one up needs no lock. */
extern struct pl_papi_set **pl_papi_shelves[PL_PAPI_SHELVES] PL_HIDDEN;

/* NULL if there is none. It may be a set of the parent process. Async-signal-safe. */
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
struct pl_papi_set *pl_papi_set(int handle);

/* The rest gives PAPI's error codes, and does not record them. */

/* Finds a set that may be changed. */
int pl_papi_stopped_set(int handle, struct pl_papi_set **set);

/* -1 if the set does not have the event. */
int pl_papi_position(const struct pl_papi_set *set, int code);

/* Opens counters for the set as it now is. On failure it keeps those that it had. */
int pl_papi_connect(struct pl_papi_set *set);

/* Has the counters call back for the slots that have a threshold. */
int pl_papi_watch(struct pl_papi_set *set, struct perfloom_set *counters, size_t position);

/* Gives the set its component unless it has one, and with that the defaults that hold now. */
void pl_papi_bind(struct pl_papi_set *set);

/* Ends all sets. One that another live thread has opened is freed later. */
void pl_papi_end_sets(void);

/* The set that counts the calling thread and is running, or NULL. */
struct pl_papi_set *pl_papi_running_set(void);

/* An event set: a list of codes and its settings, and the counter set that serves them. */
#pragma once

#include <perfloom.h>

#include "base/fork.h"
#include "base/vec.h"
#include "papi/components/component.h"

/* One event of a set. */
struct pl_papi_slot {
	int code;
	int threshold;	  /* The period of overflow, or 0 for none. */
	bool in_software; /* The program has asked that overflow be found by polling. */
	int profile_flags;
	int nr_histograms; /* With none, an overflow goes to the set's handler. */
	PAPI_sprofil_t *histograms;
	/* The rest is for a component other than the CPU's. */
	const struct pl_papi_sensor *sensor;
	long long origin; /* The sensor's value at the last start or reset. */
	long long last;	  /* The event's value at the stop. */
};

/* The options of a set, which PAPI_cleanup_eventset() puts back to their defaults. */
struct pl_papi_settings {
	bool has_component;
	bool multiplexed;
	bool inherits;
	bool on_cpu;
	int component;
	int domain;
	int granularity;
	int cpu;
	pid_t attached; /* The task that the set counts, or 0. */
};

struct pl_papi_set {
	/* The same as `counters` while the set is in use and their values need no offsets. */
	struct perfloom_set *quick;
	struct perfloom_set *counters; /* It is NULL unless the set has events of the CPU. */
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

#define PL_PAPI_MAX_SETS (1 << 18)

/*
 * The sets by handle. Only the pages in use take memory. A set is never freed, only used again, so
 * looking one up needs no lock.
 */
extern struct pl_papi_set *pl_papi_sets[PL_PAPI_MAX_SETS] PL_HIDDEN;

/* Gives what the table has for a handle: NULL, or a set that may be out of use. */
PL_INLINE struct pl_papi_set *pl_papi_entry(int handle)
{
	return likely((unsigned int)handle < PL_PAPI_MAX_SETS) ?
		       __atomic_load_n(&pl_papi_sets[(unsigned int)handle], __ATOMIC_ACQUIRE) :
		       NULL;
}

/* Gives the set with this handle, even one of the parent process, or NULL. Async-signal-safe. */
static inline struct pl_papi_set *pl_papi_any_set(int handle)
{
	struct pl_papi_set *set = pl_papi_entry(handle);

	return set && READ_ONCE(set->in_use) ? set : NULL;
}

/* The same, for a set of this process. */
static inline struct pl_papi_set *pl_papi_set(int handle)
{
	struct pl_papi_set *set = pl_papi_any_set(handle);

	return set && set->generation == pl_generation() ? set : NULL;
}

static inline bool pl_papi_has_sensors(const struct pl_papi_set *set)
{
	return set->settings.component != PL_PAPI_CPU;
}

/* Says whether the values have offsets from PAPI_write(). Call it after a change of `counters` too.
 */
static inline void pl_papi_use_offsets(struct pl_papi_set *set, bool on)
{
	set->has_offsets = on;
	WRITE_ONCE(set->quick, on ? NULL : set->counters);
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
void pl_papi_bind(struct pl_papi_set *set, int component);

/* PAPI's calls of the same names, for a set that has sensors. */
int pl_papi_sensors_read(const struct pl_papi_set *set, long long *values);
int pl_papi_sensors_reset(struct pl_papi_set *set);
int pl_papi_sensors_stop(struct pl_papi_set *set, long long *values);
int pl_papi_sensors_write(const struct pl_papi_set *set, const long long *values);

/* Whether any such set of this process is running. The caller holds PL_LOCK_PAPI. */
bool pl_papi_sensors_run(void);

/* Ends all sets. One that another live thread has opened is freed later. */
void pl_papi_end_sets(void);

/* The set that counts the calling thread and is running, or NULL. */
struct pl_papi_set *pl_papi_running_set(void);

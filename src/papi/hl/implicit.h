/*
 * The event sets that PAPI's high-level calls make for a thread: one for its regions, and one for
 * its rates and PAPI 5's counter calls. A thread runs one set at a time, so each stops the other.
 */
#pragma once

#include <perfloom.h>

#include "papi/core/internal.h"

/* Initialises the library if the program has not. */
int pl_implicit_init(void);

/* Makes an empty set of the CPU's component. */
int pl_implicit_create(int *set, bool multiplex);

/* Makes a set of the events' component, and starts it unless it is empty. On failure `*set` is
 * PAPI_NULL. */
int pl_implicit_start(int *set, const int *events, int count, bool multiplex);

/* Whether the set that this thread made last is still there: PAPI_shutdown() or a fork ends it. */
bool pl_implicit_holds(int set);

/* Destroys the set, whether it runs or not, and leaves PAPI_NULL in `*set`. */
void pl_implicit_destroy(int *set);

/* Which calls a thread's rate set is serving. */
enum pl_rate_use {
	PL_RATE_IDLE,
	PL_RATE_COUNTERS,
	PL_RATE_FLIPS,
	PL_RATE_FLOPS,
	PL_RATE_IPC,
	PL_RATE_EPC,
};

/* What a rate set has counted, from its start or over an interval. */
struct pl_rate_reading {
	long long real_ns;
	long long cpu_ns;
	long long values[3];
};

/* Each thread has one hidden event set, shared by the rate calls and PAPI 5's counter calls. */
struct pl_rate_set {
	enum pl_rate_use use;
	int handle;
	int count;
	int first_event;
	struct pl_rate_reading origin;
	struct pl_rate_reading last;
};

/* Gives the calling thread's rate set, or NULL while it is idle, as after a fork or a shutdown. */
struct pl_rate_set *pl_rate_set_running(void);

/* A start first ends whatever the thread's rate set or its regions were counting. */
int pl_rate_set_start(enum pl_rate_use use, const int *events, int count);
void pl_rate_set_stop(void);

/*
 * Gives what has passed since the last call and since the first. If the set is idle or measures
 * another rate, this is the first call: it starts the set and gives zeros. `count` is at most 3.
 */
int pl_rate_set_lap(enum pl_rate_use use, const int *events, int count, struct pl_rate_reading *lap,
		    struct pl_rate_reading *total);

static inline float pl_ratio(long long dividend, long long divisor)
{
	return divisor > 0 ? (float)((double)dividend / (double)divisor) : 0;
}

static inline float pl_seconds(long long ns)
{
	return pl_ratio(ns, 1000000000);
}

/* Gives the rate of the first event, in millions for each second of CPU time. */
static inline float pl_millions_a_second(const struct pl_rate_reading *reading)
{
	return 1000 * pl_ratio(reading->values[0], reading->cpu_ns);
}

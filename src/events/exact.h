/* The events that the Valgrind tool counts or simulates. */
#pragma once

#include <perfloom.h>

#include "base/exact.h"
#include "events/event.h"

/* An exact counter has this in place of a perf_event type. Its config is a pl_exact_counter. */
#define PL_TYPE_EXACT 0x7fffffff

struct pl_exact_event {
	const char *name;
	const char *preset;	 /* PAPI's name for it, by which hardware may count it; or NULL. */
	const char *description; /* It is NULL if the preset's name is the only one. */
	unsigned int added, subtracted; /* Masks of the counters that make up the event. */
};

/* Walks the events. Gives NULL past the last. */
const struct pl_exact_event *pl_exact_at(size_t index);

/* Finds an event by its own name or its preset's. Gives NULL if there is none. */
const struct pl_exact_event *pl_exact_find(const char *name);

/* Finds a preset for libpapi, whose programs expect a REP instruction to count just once. */
const struct pl_exact_event *pl_exact_for_papi(const char *preset);

/* Whether any of its counters comes from a model. */
bool pl_exact_event_is_simulated(const struct pl_exact_event *exact);

void pl_exact_encode(const struct pl_exact_event *exact, struct pl_event *event);

/* Gives the name of the event that consists of just this counter. */
const char *pl_exact_name(enum pl_exact_counter counter);

/* Whether names resolve to exact events. They do under the tool, and after pl_exact_choose(). */
bool pl_exact_mode(void);
void pl_exact_choose(void);

/* Whether the Valgrind tool has the counter, which may be a simulated one. */
static inline bool pl_counter_is_exact(const struct pl_counter *counter)
{
	return counter->parts[0].type == PL_TYPE_EXACT;
}

/* Gives the quality of a count that the counter has taken all the time. */
static inline enum perfloom_quality pl_counter_quality(const struct pl_counter *counter)
{
	if (!pl_counter_is_exact(counter))
		return PERFLOOM_MEASURED;
	return pl_exact_is_simulated((enum pl_exact_counter)counter->parts[0].config) ?
		       PERFLOOM_ESTIMATED :
		       PERFLOOM_EXACT;
}

/* Gives an ending for the message that an event is missing: advice to use --exact, or "". */
const char *pl_exact_hint(const char *name);

/* Gives -ENOENT, with the message that --exact does not have the event. */
int pl_exact_fail_lacking(const char *name);

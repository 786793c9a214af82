/* The events that the Valgrind tool counts. */
#pragma once

#include "base/exact.h"
#include "events/event.h"

/* In place of a perf_event type. The config is an enum pl_exact_counter. */
#define PL_TYPE_EXACT 0x7fffffff

struct pl_exact_event {
	const char *name;
	const char *preset; /* PAPI's name, which the hardware may count too */
	const char *description;
	enum pl_exact_counter first;
	int factor; /* of the second; 0 if there is none */
	enum pl_exact_counter second;
};

/* NULL past the last. */
const struct pl_exact_event *pl_exact_at(size_t index);

/* By its own name or its preset's. NULL if there is none. */
const struct pl_exact_event *pl_exact_find(const char *name);

/* The same for a preset in libpapi, whose programs expect a CPU's way of counting instructions. */
const struct pl_exact_event *pl_exact_for_papi(const char *preset);

void pl_exact_encode(const struct pl_exact_event *exact, struct pl_event *event);

/* The name of a counter alone. */
const char *pl_exact_name(enum pl_exact_counter counter);

/* Whether names mean these events: in a program under the tool, and after pl_exact_choose(). */
bool pl_exact_mode(void);
void pl_exact_choose(void);

static inline bool pl_counter_is_exact(const struct pl_counter *counter)
{
	return counter->parts[0].type == PL_TYPE_EXACT;
}

/* For the end of a message on an event that is missing: how --exact would help, or "". */
const char *pl_exact_hint(const char *name);

/*
 * Works out a metric from its formula, which a profile stores. Blanks separate its words: numbers,
 * the names of events, "seconds" for the wall time, "+", "-", "*", "/" and parentheses.
 */
#pragma once

#include "profile/profile.h"

#define PL_SECONDS "seconds"

struct pl_metric_value {
	double number;		       /* NAN if it is unknown */
	enum perfloom_quality quality; /* the worst of its events */
	bool user_only;		       /* Some of its events leave out the kernel. */
	bool of_cpus;		       /* Some of them count whole CPUs or sockets. */
	bool is_rate;		       /* It depends on the wall time. */
};

/* Whether a word of a formula is the name of an event. */
bool pl_formula_word_is_event(const char *word);

/*
 * `figures` has one for each event, or is NULL for their totals. The value is unknown if an event
 * is, if a divisor is 0, or if a lower bound is divided by or subtracted: that would bound nothing.
 */
struct pl_metric_value pl_metric_evaluate(const char *formula, const pl_event_records *events,
					  const struct pl_figure *figures, uint64_t wall_ns);

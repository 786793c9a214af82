/* The events of which a profile's stacks have amounts, and how far those can be trusted. */
#pragma once

#include "profile/samples.h"

/* True for a profile of --exact, whose "samples" are counts of events. */
static inline bool pl_has_exact_samples(const struct pl_overview *overview)
{
	return overview->sampling.event && strcmp(overview->sampling.sampler, "exact") == 0;
}

/* Only the exact counts of older formats do not. */
static inline bool pl_knows_callers(const struct pl_overview *overview)
{
	return !pl_has_exact_samples(overview) || overview->sampling.has_callers;
}

/* True if an exact run had too many stacks, so that the callers of each line are a random draw. */
static inline bool pl_has_drawn_callers(const struct pl_overview *overview)
{
	return pl_has_exact_samples(overview) && overview->sampling.thinned;
}

#define PL_DRAWN_CALLERS                                                                      \
	"The run had too many different stacks to keep. What each function and line has had " \
	"itself is whole, but its split among callers is estimated."

/* Whether --exact can count or simulate an event of this name. */
bool pl_is_exact_event(const char *name);

/* Describes the model that has simulated this event in the profile's run. Empty if none has. */
const char *pl_model_of(const struct pl_overview *overview, const char *event);

/*
 * Lists the sampled event, or all that --exact has counted or simulated. Of each `total` only the
 * quality counts, which is that of what a function has had itself.
 */
void pl_list_stack_events(const struct pl_overview *overview, struct pl_stack_events *events);

/* Finds an event by any name that -e takes for it. Gives NULL if it is not listed. */
const struct pl_event_record *pl_find_stack_event(const struct pl_stack_events *events,
						  const char *typed);

/* For --event: lets that event weigh the samples, or fails with a list of those that can. */
int pl_choose_stack_event(struct pl_profile *profile, const char *typed);

/* Labels an amount that depends on who has called whom. `quality` is that of its event. */
struct pl_figure pl_figure_of_calls(const struct pl_overview *overview, uint64_t value,
				    enum perfloom_quality quality);

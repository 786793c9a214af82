/*
 * A plan says which counters this machine will run for a list of events, and how to work out each
 * event from them. Counter sets and the command both follow one.
 */
#pragma once

#include "base/figure.h"
#include "events/event.h"

#define PL_MAX_COUNTERS 64

/* A counter's total, with the time that it was enabled and the part of that in which it ran. */
struct pl_reading {
	uint64_t value;
	uint64_t enabled;
	uint64_t running;
};

/* How the value of an event follows from the plan's counters: as a weighted sum. */
struct pl_formula {
	uint64_t rate; /* An estimate is the sum times this, by pl_mul_q32(). Otherwise it is 0. */
	bool exact;    /* The Valgrind tool counts or simulates the event. */
	enum perfloom_quality quality; /* The best that its value can have. */
	unsigned int nr_terms;
	struct {
		int factor;
		unsigned int slot; /* The index in the plan's counters. */
	} terms[PL_MAX_TERMS];
	uint64_t scale; /* From the sum to the event's unit, by pl_mul_q32(); or 0 for none. */
	char unit[PL_MAX_UNIT];
	char name[PL_MAX_EVENT_NAME];
};

struct pl_plan {
	PL_VEC(struct pl_counter) counters; /* Events share counters, so no two are equal. */
	PL_VEC(struct pl_formula) formulas; /* There is one for each event. */
};

enum pl_estimates {
	PL_ESTIMATES_ALLOWED, /* PERFLOOM_STRICT still refuses them. */
	PL_ESTIMATES_REFUSED, /* The message says that strict mode is why. */
	PL_ESTIMATES_NEVER,   /* The message offers no other way to a number. */
	PL_ESTIMATES_OF_CPU,  /* They are allowed, and come from the busy time of a whole CPU. */
};

/*
 * Appends an event to a plan, or leaves the plan as it was and says why this machine cannot count
 * the event. Counters that the kernel's usage figures can serve are not tried on perf_event.
 */
int pl_plan_add(struct pl_plan *plan, const struct pl_event *event, enum pl_estimates estimates);

void pl_plan_free(struct pl_plan *plan);

/* One part of one of a plan's counters, which is one perf event on a task or a CPU. */
struct pl_plan_part {
	size_t slot;
	unsigned int part;
};

/*
 * Finds the leader of the group that a part has to join. A leader's slot is lower than those of its
 * members. Gives false for a part that leads, or is in no group.
 */
bool pl_plan_leader(const struct pl_plan *plan, struct pl_plan_part member,
		    struct pl_plan_part *leader);

/* Whether the event at `index` leaves out what happens in the kernel. */
bool pl_plan_user_only(const struct pl_plan *plan, size_t index);

/* The rest is async-signal-safe. */

static inline bool pl_formula_is_simulated(const struct pl_formula *formula)
{
	return formula->exact && formula->quality == PERFLOOM_ESTIMATED;
}

/* Makes up for the time in which a multiplexed counter did not count. */
struct pl_figure pl_reading_scale(struct pl_reading reading, const struct pl_counter *counter);

/* `figures` has one for each counter of the plan. A result below zero is 0. */
struct pl_figure pl_formula_apply(const struct pl_formula *formula,
				  const struct pl_figure *figures);

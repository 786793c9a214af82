/* Sets of moments, as lists of periods that are in order and do not touch. */
#pragma once

#include "base/vec.h"

struct pl_period {
	uint64_t start_ns, end_ns;
};

typedef PL_VEC(struct pl_period) pl_periods;

static inline uint64_t pl_period_length(struct pl_period period)
{
	return pl_minus(period.end_ns, period.start_ns);
}

/* What two periods have in common, whose length is 0 if that is nothing. */
static inline struct pl_period pl_overlap(struct pl_period a, struct pl_period b)
{
	return (struct pl_period){ pl_max(a.start_ns, b.start_ns), pl_min(a.end_ns, b.end_ns) };
}

/* Adds a period that starts no earlier than any other. Gives 0 or -ENOMEM, as all these do. */
int pl_periods_add(pl_periods *set, struct pl_period period);

/* Makes a set of a list of any periods. */
int pl_periods_unite(pl_periods *list);

int pl_periods_remove(pl_periods *set, const pl_periods *removed);

uint64_t pl_periods_length(const pl_periods *set);

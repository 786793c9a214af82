/* The mean and the spread of the totals of several runs. It takes no more memory with each. */
#pragma once

#include "profile/totals.h"
#include "views/table.h"

/* One quantity, over the runs in which it was known. */
struct pl_repeated {
	uint64_t nr_runs;
	double min, max, mean;
	double squares; /* the sum of the squared distances from the mean */
	enum perfloom_quality quality;
};

/* All zeros is a series with no run. */
struct pl_repeats {
	struct pl_totals first; /* It gives the events, with names that `names` holds. */
	pl_strings names;
	struct pl_repeated wall_ns;
	struct {
		struct pl_repeated total, enabled_ns, running_ns;
	} events[PERFLOOM_MAX_EVENTS];
	PL_VEC(struct pl_repeated) metrics;
};

/* Fails if the run has not counted the same events as the first. */
int pl_repeats_add(struct pl_repeats *repeats, const struct pl_totals *totals);
void pl_repeats_free(struct pl_repeats *repeats);

/* Gives the means, and for each event its mean's relative standard error, or NAN. */
void pl_repeats_means(const struct pl_repeats *repeats, struct pl_totals *means, double *errors);

/* Writes a table with a row for each event and metric. `overview` is that of the last run. */
int pl_put_repeats(const struct pl_repeats *repeats, const struct pl_overview *overview,
		   struct pl_outlet *outlet);

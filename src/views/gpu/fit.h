/*
 * Estimates where a thread was during some periods that are known exactly, from samples whose times
 * are known only to a slice.
 *
 * Samples are grouped into places, such as functions. A place that is in the periods shows up in
 * just those slices that have much of them. So the fit looks for the part of each place's time that
 * best explains, over all slices, how much of each the periods cover. It is the iteration of
 * Richardson and Lucy.
 */
#pragma once

#include "profile/slices.h"
#include "views/gpu/periods.h"

enum pl_fit_state {
	PL_FIT_BLOCKED,
	PL_FIT_RUNNING,
	PL_FIT_GUESSED, /* Its stack is a guess, so the running samples around it share its time. */
};

struct pl_fit {
	const struct pl_overview *overview;
	const pl_periods *periods;
	pl_sample_slices slices; /* of the thread */
	const uint32_t *places;	 /* the place of each sample, by its index; it is not 0 */

	/* Gets the estimates, in several parts for a sample. They add up to at most the periods. */
	int (*take_time)(uint32_t sample, uint32_t place, double ns, void *data);
	/* If set, it gets each period with the place that has most of it, or 0 if there is none. */
	int (*take_period)(struct pl_period period, uint32_t place, void *data);
	void *data;
	/* If set, it has the state of each sample. Else all keep their places, as if blocked. */
	const enum pl_fit_state *states;
};

int pl_run_fit(const struct pl_fit *fit);

/* What a summary opens with: where the time went, and what cost most. */
#pragma once

#include "views/activities.h"
#include "views/imbalance.h"
#include "views/table.h"

/* A function that an answer names, or all zeros. The texts last as long as the profile. */
struct pl_finding {
	const char *function, *module, *file;
	uint64_t ns;
	char detail[128];  /* what it was in, such as a call that waits; or empty */
	bool has_namesake; /* Many files have a <module>, a main or a forward. */
};

/* A member is all zeros if there is nothing to say. */
struct pl_answers {
	uint64_t nr_leads, nr_main; /* the threads that lead, and the main threads among them */
	uint64_t main_ns;	    /* their wall time */
	uint64_t activities[PL_NR_ACTIVITIES]; /* the parts of that */
	uint64_t cpu_ns;		       /* of all threads */
	struct pl_finding runs_most, waits_most;
	struct pl_finding script[4]; /* the user's own Python functions, by wall time */
	struct pl_spread ranks;	     /* of the time outside MPI, or with no MPI of computing */
	struct pl_imbalance imbalance;
	struct pl_finding section; /* the parallel section of that imbalance */
};

static inline bool pl_is_worth_a_word(uint64_t part, uint64_t whole)
{
	return part > whole / 100;
}

/* A profile that has no wall time by stacks has no answers. */
int pl_find_answers(struct pl_profile *profile, struct pl_answers *answers);

int pl_put_answers(struct pl_profile *profile, struct pl_outlet *outlet);

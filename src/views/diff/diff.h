/* Two profiles side by side, and the gate that judges the change. */
#pragma once

#include "views/view.h"

/* Fails a row whose figure has risen by more than this. */
struct pl_gate {
	char *figure;	   /* as typed */
	const char *alias; /* perf's name for it as an event, or NULL */
	double percent;
};

struct pl_diff_input {
	const char *name; /* for messages */
	struct pl_profile *profile;
};

struct pl_diff_request {
	struct pl_diff_input old, new;
	struct pl_query query; /* with a view of pl_diff_view_at() */
	PL_VEC(struct pl_gate) gates;
	bool allow_mixed; /* gates judge numbers of different quality too */
};

/* The views whose rows can be matched by name. NULL past the last. */
const struct pl_view *pl_diff_view_at(int index);

/*
 * The table goes to `outlet`, and warnings and the verdict to `remarks`. A gate that cannot judge
 * gives an error.
 */
int pl_diff(const struct pl_diff_request *request, struct pl_outlet *outlet,
	    struct pl_outlet *remarks, bool *regressed);

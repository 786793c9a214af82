/* Compares two profiles, and judges the changes against the limits of --fail-above. */
#pragma once

#include "views/view.h"

/* One limit of --fail-above. A row fails it if the figure has risen by more than `percent`. */
struct pl_diff_gate {
	char *figure;	   /* The figure's name, as the user typed it. */
	const char *alias; /* perf's name for the event that was typed, or NULL. */
	double percent;
};

struct pl_diff_input {
	const char *name; /* What messages call the profile. */
	struct pl_profile *profile;
};

struct pl_diff_request {
	struct pl_diff_input old, new;
	struct pl_query query; /* Its view must be one that pl_diff_view_at() gives. */
	PL_VEC(struct pl_diff_gate) gates;
	bool allow_mixed; /* Let the gates compare numbers of different quality. */
};

/* Lists the views whose rows can be matched by name. Gives NULL past the last. */
const struct pl_view *pl_diff_view_at(int index);

/* Whether the old stacks have an event of the new ones, and from the same model or none. */
bool pl_diff_shares_event(const struct pl_diff_request *request, const char *event);

/* Lets the first event that they share weigh the stacks of both profiles. */
int pl_diff_choose_event(const struct pl_diff_request *request);

/* A comment in Markdown must not stay empty, so this writes the last error as one. */
void pl_diff_put_trouble(const struct pl_outlet *outlet);

/*
 * The table goes to `outlet`, and warnings and the verdict to `remarks`; in Markdown all goes to
 * `outlet`. A gate that cannot judge gives an error.
 */
int pl_diff(const struct pl_diff_request *request, struct pl_outlet *outlet,
	    struct pl_outlet *remarks, bool *regressed);

/* Puts only the table, in a format that has a `state` of the caller's. It ignores the gates. */
int pl_diff_table(const struct pl_diff_request *request, struct pl_outlet *outlet, void *state);

/* Judges a comparison against the limits of --fail-above. */
#pragma once

#include "views/diff/comparison.h"

/* What one gate has found. It has passed if there are no regressions. */
struct pl_verdict {
	const struct pl_diff_gate *gate;
	const struct pl_diff_column *column;
	PL_VEC(struct pl_change) regressions;
};

/* Gives the index of the gate's column, or an error unless both profiles have it. */
int pl_diff_gate_column(const struct pl_diff_request *request, const struct pl_comparison *cmp,
			const struct pl_diff_gate *gate);

/* Gives an error if a row cannot be judged. Free the regressions also after a failure. */
int pl_diff_gate_judge(const struct pl_diff_request *request, const struct pl_comparison *cmp,
		       const struct pl_diff_gate *gate, struct pl_verdict *verdict);

/* Writes a line for each regression, or one to say that there is none. */
int pl_put_verdict(const struct pl_comparison *cmp, const struct pl_verdict *verdict,
		   struct pl_outlet *outlet);

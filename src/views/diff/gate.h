/* Judges a comparison against the limits of --fail-above. */
#pragma once

#include "views/diff/comparison.h"

/* Gives the index of the gate's column, or an error unless both profiles have it. */
int pl_diff_gate_column(const struct pl_diff_request *request, const struct pl_comparison *cmp,
			const struct pl_diff_gate *gate);

/* Names each regression in `remarks`. Gives an error if a row cannot be judged. */
int pl_diff_gate_judge(const struct pl_diff_request *request, const struct pl_comparison *cmp,
		       const struct pl_diff_gate *gate, struct pl_outlet *remarks, bool *regressed);

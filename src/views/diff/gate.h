/* The verdict on a diff. */
#pragma once

#include "views/diff/comparison.h"

/* Gives the index of the gate's column, or an error unless both profiles have it. */
int pl_gate_column(const struct pl_diff_request *request, const struct pl_diff_rows *rows,
		   const struct pl_gate *gate);

/* Names each regression in `remarks`. Gives an error if a row cannot be judged. */
int pl_gate_judge(const struct pl_diff_request *request, const struct pl_diff_rows *rows,
		  const struct pl_gate *gate, struct pl_outlet *remarks, bool *regressed);

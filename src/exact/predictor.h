/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The simulated branch predictor of one thread. Its tables have the sizes of cachegrind's, so that
 * the two can be compared. Returns and jumps to a fixed address count as always foreseen.
 * Any change here needs a new name for it in collect/exact_model.c, so that diff tells the two
 * apart.
 */
#pragma once

#include "base/util.h"
#include "exact/tool.h"

#define HISTORY_BITS 7
#define BRANCH_BITS 7
#define NR_TARGETS 512

struct predictor {
	unsigned int history; /* one bit for each of the latest conditional branches */
	/* For each history and low part of an address: from 0, surely not taken, to 3. */
	UChar leanings[1 << HISTORY_BITS][1 << BRANCH_BITS];
	Addr targets[NR_TARGETS]; /* where the jump with that low part of an address went last */
};

/* Both learn from a branch, and give whether they had it wrong. `taken` is 0 or 1. */

PL_INLINE Bool misses_decision(struct predictor *predictor, Addr branch, unsigned int taken)
{
	static const UChar next[2][4] = { { 0, 0, 1, 2 }, { 1, 2, 3, 3 } };
	UChar *leaning = &predictor->leanings[predictor->history][branch % (1 << BRANCH_BITS)];
	Bool is_wrong = *leaning >> 1 != taken;

	*leaning = next[taken][*leaning];
	predictor->history = (predictor->history << 1 | taken) % (1 << HISTORY_BITS);
	return is_wrong;
}

PL_INLINE Bool misses_target(struct predictor *predictor, Addr branch, Addr target)
{
	Bool is_wrong = predictor->targets[branch % NR_TARGETS] != target;

	predictor->targets[branch % NR_TARGETS] = target;
	return is_wrong;
}

/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Writes the IR that adds to the counters and appends to the log. */
#pragma once

#include "exact/log.h"

/* Set `out`; the rest starts as zeros. */
struct emitter {
	IRSB *out;
	IRExpr *log;		 /* where the block's entries start; NULL before the first */
	unsigned int nr_entries; /* so far */
	unsigned int nr_published;
};

/* Gives a temporary with the value, as the operands of IR have to be. */
IRExpr *keep(struct emitter *emitter, IRType type, IRExpr *value);

void emit_addition(struct emitter *emitter, enum pl_exact_counter counter, IRExpr *amount);

/*
 * Appends an entry with the value, and with the word of `entry`, or LOG_NOTHING unless the guard
 * holds. Gives the constant for the word, which the caller may still change.
 */
IRConst *emit_entry(struct emitter *emitter, struct log_entry entry, IRExpr *value, IRExpr *guard);

/* Moves the end of the log past the entries so far. It has to come before each way out. */
void publish_entries(struct emitter *emitter);

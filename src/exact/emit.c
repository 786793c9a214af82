/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "exact/emit.h"

#include <pub_tool_libcassert.h>

IRExpr *keep(struct emitter *emitter, IRType type, IRExpr *value)
{
	IRTemp temporary = newIRTemp(emitter->out->tyenv, type);

	addStmtToIRSB(emitter->out, IRStmt_WrTmp(temporary, value));
	return IRExpr_RdTmp(temporary);
}

static IRExpr *load(struct emitter *emitter, const void *address)
{
	return keep(emitter, Ity_I64,
		    IRExpr_Load(Iend_LE, Ity_I64, mkIRExpr_HWord((HWord)address)));
}

static IRExpr *sum(struct emitter *emitter, IRExpr *left, IRExpr *right)
{
	return keep(emitter, Ity_I64, IRExpr_Binop(Iop_Add64, left, right));
}

static void store(struct emitter *emitter, IRExpr *address, IRExpr *value)
{
	addStmtToIRSB(emitter->out, IRStmt_Store(Iend_LE, address, value));
}

void emit_addition(struct emitter *emitter, enum pl_exact_counter counter, IRExpr *amount)
{
	store(emitter, mkIRExpr_HWord((HWord)&live_counts[counter]),
	      sum(emitter, load(emitter, &live_counts[counter]), amount));
}

static void make_room(struct emitter *emitter)
{
	IRDirty *call = unsafeIRDirty_0_N(0, "replay", replay, mkIRExprVec_0());

	call->guard =
		keep(emitter, Ity_I1,
		     IRExpr_Binop(Iop_CmpLT64U, mkIRExpr_HWord((HWord)&log_entries[LOG_LIMIT]),
				  load(emitter, &log_end)));
	/* Otherwise Valgrind would move a load of the log's end past the call. */
	call->mFx = Ifx_Modify;
	call->mAddr = mkIRExpr_HWord((HWord)&log_end);
	call->mSize = sizeof(Addr);
	addStmtToIRSB(emitter->out, IRStmt_Dirty(call));
	emitter->log = load(emitter, &log_end);
}

static IRExpr *in_next_entry(struct emitter *emitter, SizeT offset)
{
	return sum(emitter, emitter->log,
		   mkIRExpr_HWord(emitter->nr_entries * sizeof(struct log_entry) + offset));
}

IRConst *emit_entry(struct emitter *emitter, struct log_entry entry, IRExpr *value, IRExpr *guard)
{
	IRExpr *word = mkIRExpr_HWord(entry.word);
	IRConst *constant = word->Iex.Const.con;

	tl_assert(emitter->nr_entries < LOG_SPARE);
	if (!emitter->log)
		make_room(emitter);
	if (guard)
		word = keep(emitter, Ity_I64, IRExpr_ITE(guard, word, mkIRExpr_HWord(LOG_NOTHING)));
	store(emitter, in_next_entry(emitter, offsetof(struct log_entry, value)), value);
	store(emitter, in_next_entry(emitter, offsetof(struct log_entry, word)), word);
	emitter->nr_entries++;
	return constant;
}

void publish_entries(struct emitter *emitter)
{
	if (emitter->nr_entries > emitter->nr_published)
		store(emitter, mkIRExpr_HWord((HWord)&log_end), in_next_entry(emitter, 0));
	emitter->nr_published = emitter->nr_entries;
}

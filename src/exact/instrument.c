/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Adds to the counters once before each way out of a block, and not for each instruction. */
#include "exact/tool.h"

#include <pub_tool_aspacemgr.h>
#include <pub_tool_libcbase.h>

/* The state of a walk through one block. */
struct pass {
	IRSB *out;
	uint64_t owed[PL_NR_EXACT]; /* The counts that no code has been emitted for yet. */
	struct pl_exact_block *record;
	/* The rest is about the current instruction. */
	Addr after;		 /* The address of the instruction that follows it. */
	Bool undecided;		 /* It is a conditional branch whose test has not come yet. */
	unsigned int on_leaving; /* It repeats, and these counters wait for its last round. */
	Bool inverted;		 /* Valgrind tests the opposite of its condition. */
	Bool goes_nowhere;	 /* It branches to the instruction that follows it. */
};

static IRExpr *keep(IRSB *out, IRType type, IRExpr *value)
{
	IRTemp temporary = newIRTemp(out->tyenv, type);

	addStmtToIRSB(out, IRStmt_WrTmp(temporary, value));
	return IRExpr_RdTmp(temporary);
}

static void add_to(IRSB *out, uint64_t *counter, IRExpr *amount)
{
	IRExpr *address = mkIRExpr_HWord((HWord)counter);
	IRExpr *old = keep(out, Ity_I64, IRExpr_Load(Iend_LE, Ity_I64, address));

	addStmtToIRSB(out, IRStmt_Store(Iend_LE, address,
					keep(out, Ity_I64, IRExpr_Binop(Iop_Add64, old, amount))));
}

/* Emits code that adds what is owed to the counters. */
static void pay(struct pass *pass)
{
	if (pass->record && pass->owed[PL_EXACT_INSTRUCTIONS])
		add_to(pass->out, &pass->record->instructions,
		       mkIRExpr_HWord(pass->owed[PL_EXACT_INSTRUCTIONS]));
	for (int i = 0; i < PL_NR_EXACT; i++) {
		if (pass->owed[i] && (enabled_counters & BIT(i)))
			add_to(pass->out, &live_counts[i], mkIRExpr_HWord(pass->owed[i]));
		pass->owed[i] = 0;
	}
}

static void add_if(IRSB *out, enum pl_exact_counter counter, IRExpr *guard)
{
	add_to(out, &live_counts[counter], keep(out, Ity_I64, IRExpr_Unop(Iop_1Uto64, guard)));
}

/* Counts a taken branch. Valgrind may have made either the jump or the way past it the exit. */
static void count_decision(struct pass *pass, const IRStmt *exit)
{
	Bool exit_is_past =
		pass->goes_nowhere ? pass->inverted : exit->Ist.Exit.dst->Ico.U64 == pass->after;
	IRExpr *guard = exit->Ist.Exit.guard;

	pass->undecided = False;
	if (exit_is_past)
		guard = keep(pass->out, Ity_I1, IRExpr_Unop(Iop_Not1, guard));
	add_if(pass->out, PL_EXACT_TAKEN, guard);
}

/* Only jumps and warnings pay here. The other exits raise signals, and are seldom taken. */
static void before_exit(struct pass *pass, const IRStmt *exit)
{
	if (exit->Ist.Exit.jk == Ijk_Boring) {
		if (pass->undecided)
			count_decision(pass, exit);
		for (int i = 0; exit->Ist.Exit.dst->Ico.U64 == pass->after && i < PL_NR_EXACT; i++)
			if (pass->on_leaving & enabled_counters & BIT(i))
				add_if(pass->out, i, exit->Ist.Exit.guard);
		pay(pass);
	} else if (exit->Ist.Exit.jk == Ijk_EmWarn) {
		pay(pass);
	}
}

/* Ends an instruction. If the optimiser has removed its test, `next` shows which way it went. */
static void settle(struct pass *pass, Addr next)
{
	pass->owed[PL_EXACT_TAKEN] += pass->undecided && next != pass->after;
	for (int i = 0; next == pass->after && i < PL_NR_EXACT; i++)
		pass->owed[i] += pass->on_leaving >> i & 1;
	pass->undecided = False;
	pass->on_leaving = 0;
}

static void begin_instruction(struct pass *pass, const IRSB *block, int index)
{
	const IRStmt *mark = block->stmts[index];
	struct effects effects = classify(block, index);

	settle(pass, mark->Ist.IMark.addr);
	for (int i = 0; i < PL_NR_EXACT; i++) {
		if (effects.repeats && effects.counts[i] && i != PL_EXACT_INSTRUCTIONS)
			pass->on_leaving |= BIT(i);
		else
			pass->owed[i] += effects.counts[i];
	}
	pass->after = mark->Ist.IMark.addr + mark->Ist.IMark.len;
	pass->undecided =
		effects.counts[PL_EXACT_CONDITIONAL] && (enabled_counters & BIT(PL_EXACT_TAKEN));
	pass->inverted = effects.inverted;
	/* A branch ends with its displacement, of one byte or of four. */
	pass->goes_nowhere = pass->undecided &&
			     (mark->Ist.IMark.len >= 6 ? *(const UInt *)(pass->after - 4) :
							 *(const UChar *)(pass->after - 1)) == 0;
}

/* Our libraries are not counted: their paths depend on timing, and exact counts must repeat. */
static Bool is_our_own(Addr address)
{
	const NSegment *segment = VG_(am_find_nsegment)(address);
	const HChar *path = segment ? VG_(am_get_filename)(segment) : NULL;

	return path && (VG_(strstr)(path, "/libperfloom") || VG_(strstr)(path, "/libpapi.so"));
}

IRSB *instrument(VgCallbackClosure *closure, IRSB *block, const VexGuestLayout *layout,
		 const VexGuestExtents *extents, const VexArchInfo *architecture, IRType guest_word,
		 IRType host_word)
{
	if (is_our_own(closure->readdr))
		return block;

	struct pass pass = { deepCopyIRSBExceptStmts(block),
			     .record = counts_blocks ? new_block_record(closure->readdr) : NULL };

	for (int i = 0; i < block->stmts_used; i++) {
		IRStmt *statement = block->stmts[i];

		if (statement->tag == Ist_IMark)
			begin_instruction(&pass, block, i);
		if (statement->tag == Ist_Exit)
			before_exit(&pass, statement);
		addStmtToIRSB(pass.out, statement);
	}
	if (block->next->tag == Iex_Const)
		settle(&pass, block->next->Iex.Const.con->Ico.U64);
	pay(&pass);
	return pass.out;
}

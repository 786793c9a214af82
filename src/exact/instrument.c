/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Instruments a block. Its side exits cut it into pieces, and the counters are added to once at the
 * end of each piece, not for each instruction.
 */
#include "exact/tool.h"

#include <libvex_guest_amd64.h>
#include <pub_tool_aspacemgr.h>
#include <pub_tool_libcbase.h>
#include <pub_tool_mallocfree.h>

#include "exact/classify.h"
#include "exact/emit.h"
#include "exact/functions.h"
#include "exact/prune.h"

#define ACCESS_COUNTERS                                       \
	(BITS(PL_EXACT_BYTES_LOADED, PL_EXACT_BYTES_STORED) | \
	 BITS(PL_SIMULATED_READS, PL_SIMULATED_WRITES) | DATA_COUNTERS)

/* The state of a walk through one block. */
struct pass {
	struct emitter emitter;
	const IRSB *block;
	unsigned int counters; /* The enabled ones, or none in code that is not counted. */
	Addr start, function;
	struct place place; /* of the start */
	uint64_t fetched;   /* the line of code that was fetched last */

	/* The piece so far. */
	struct piece *piece;		    /* NULL under 'stat', and between two pieces */
	uint64_t owed[PL_NR_EXACT_EFFECTS]; /* the counts that no code has been emitted for yet */

	struct {
		Addr address, after; /* `after` is that of the instruction that follows. */
		struct instruction kind;
		Bool is_in_piece;
		struct pl_exact_effects effects; /* in this piece */
		Bool undecided;	   /* It is a conditional branch whose test has not come yet. */
		Bool goes_nowhere; /* It branches to the instruction that follows it. */
		unsigned int
			on_leaving; /* It repeats, and these counters wait for its last round. */
		struct access read; /* its latest access, if that was a plain read */
		IRConst *read_word; /* of the log's entry for that read */
	} now;
};

static IRConst *log_entry(struct pass *pass, enum entry_kind kind, unsigned int detail,
			  IRExpr *value, IRExpr *guard)
{
	struct log_entry entry = { .word = 0 };

	entry.kind = (uint8_t)kind;
	entry.instruction = pass->piece ? (uint8_t)pass->piece->length : 0;
	entry.detail = (uint16_t)detail;
	return emit_entry(&pass->emitter, entry, value, guard);
}

static void log_stack_pointer(struct pass *pass, enum entry_kind kind)
{
	log_entry(pass, kind, 0,
		  keep(&pass->emitter, Ity_I64,
		       IRExpr_Get(offsetof(VexGuestAMD64State, guest_RSP), Ity_I64)),
		  NULL);
}

/* An instruction with an exit in its middle is part of two pieces. */
static void join_piece(struct pass *pass)
{
	pass->now.is_in_piece = True;
	if (pass->piece || !tallied_counters)
		return;

	SizeT size = sizeof(struct piece) + columns.nr_effects * sizeof(*pass->piece->effects);

	pass->piece = memset(VG_(perm_malloc)(size, vg_alignof(struct piece)), 0, size);
	pass->piece->function = pass->function;
	log_entry(pass, LOG_PIECE, 0, mkIRExpr_HWord((HWord)pass->piece), NULL);
}

static void leave_piece(struct pass *pass)
{
	struct piece *piece = pass->piece;

	if (piece && pass->now.is_in_piece) {
		piece->last = pass->place;
		piece->last.offset += pass->now.address - pass->start;
		if (pass->counters)
			piece->code = record_instruction(piece->last, &pass->now.effects) -
				      piece->length++;
	}
	pass->now.is_in_piece = False;
	pass->now.effects = (struct pl_exact_effects){ 0 };
}

static void end_piece(struct pass *pass)
{
	leave_piece(pass);
	for (unsigned int i = 0; pass->piece && i < columns.nr_effects; i++)
		pass->piece->effects[i] = (uint32_t)pass->owed[columns.counters[i]];
	for (int i = 0; i < PL_NR_EXACT_EFFECTS; i++) {
		if (pass->owed[i])
			emit_addition(&pass->emitter, i, mkIRExpr_HWord(pass->owed[i]));
		pass->owed[i] = 0;
	}
	pass->piece = NULL;
}

/* Counts something for the current instruction, if the guard is NULL or holds. */
static void count(struct pass *pass, enum pl_exact_counter counter, unsigned int amount,
		  IRExpr *guard)
{
	if (!amount || !(pass->counters & BIT(counter)))
		return;
	join_piece(pass);
	if (!guard) {
		pass->owed[counter] += amount;
		pass->now.effects.counts[counter] += amount;
		return;
	}

	IRExpr *value =
		keep(&pass->emitter, Ity_I64,
		     amount == 1 ? IRExpr_Unop(Iop_1Uto64, guard) :
				   IRExpr_ITE(guard, mkIRExpr_HWord(amount), mkIRExpr_HWord(0)));

	emit_addition(&pass->emitter, counter, value);
	if (tallied_counters & BIT(counter))
		log_entry(pass, LOG_AMOUNT, counter, value, NULL);
}

/* A write to where the instruction has just read is part of that read, which cannot miss twice. */
static Bool completes_read(const struct pass *pass, struct access access)
{
	return access.writes && !access.guard && access.size == pass->now.read.size &&
	       eqIRAtom(access.address, pass->now.read.address);
}

static void count_access(struct pass *pass, struct access access)
{
	Bool is_second = completes_read(pass, access);

	pass->now.read = access.writes || access.guard ? (struct access){ 0 } : access;
	count(pass, PL_EXACT_BYTES_STORED, access.writes ? access.size : 0, access.guard);
	if (is_second) {
		if (pass->counters & DATA_COUNTERS)
			pass->now.read_word->Ico.U64 += LOG_MODIFY - LOG_READ;
		return;
	}
	count(pass, PL_EXACT_BYTES_LOADED, access.reads ? access.size : 0, access.guard);
	count(pass, access.reads ? PL_SIMULATED_READS : PL_SIMULATED_WRITES, 1, access.guard);
	if (!(pass->counters & DATA_COUNTERS))
		return;
	join_piece(pass);
	/* Only the saving of the CPU's state takes more than a line at once. */
	pass->now.read_word = log_entry(pass,
					!access.reads ? LOG_WRITE :
					access.writes ? LOG_MODIFY :
							LOG_READ,
					pl_min(access.size, cache_geometry.line_size) - 1,
					access.address, access.guard);
}

/* `taken` is a condition. */
static void count_decision(struct pass *pass, IRExpr *taken)
{
	pass->now.undecided = False;
	count(pass, PL_EXACT_TAKEN, 1, taken);
	if (pass->counters & BIT(PL_SIMULATED_CONDITIONAL_MISSES))
		log_entry(pass, LOG_DECISION, pass->now.address % NR_TARGETS,
			  keep(&pass->emitter, Ity_I64, IRExpr_Unop(Iop_1Uto64, taken)), NULL);
}

static void count_last_round(struct pass *pass, IRExpr *guard)
{
	for (int i = 0; i < PL_NR_EXACT_EFFECTS; i++)
		count(pass, i, pass->now.on_leaving >> i & 1, guard);
}

/* Only jumps and warnings end a piece. The other exits raise signals, and are seldom taken. */
static void before_exit(struct pass *pass, const IRStmt *exit)
{
	IRExpr *guard = exit->Ist.Exit.guard;
	Bool goes_on = exit->Ist.Exit.dst->Ico.U64 == pass->now.after;

	if (exit->Ist.Exit.jk != Ijk_Boring && exit->Ist.Exit.jk != Ijk_EmWarn)
		return;
	/* Valgrind may have made either the jump or the way past it the exit. */
	if (pass->now.undecided)
		count_decision(pass,
			       (pass->now.goes_nowhere ? pass->now.kind.inverted : goes_on) ?
				       keep(&pass->emitter, Ity_I1, IRExpr_Unop(Iop_Not1, guard)) :
				       guard);
	if (goes_on)
		count_last_round(pass, guard);
	end_piece(pass);
	publish_entries(&pass->emitter);
}

/* If the optimiser has removed an instruction's test, `next` shows which way it goes. */
static void end_instruction(struct pass *pass, Addr next)
{
	if (pass->now.undecided)
		count_decision(pass, IRExpr_Const(IRConst_U1(next != pass->now.after)));
	if (next == pass->now.after)
		count_last_round(pass, NULL);
	leave_piece(pass);
}

static void fetch(struct pass *pass)
{
	uint64_t line = (pass->now.after - 1) / cache_geometry.line_size;
	/* Within a block, the start of an instruction is in the line that has just been fetched. */
	Addr start = pass->fetched ? line * cache_geometry.line_size : pass->now.address;

	if (line != pass->fetched && pass->now.after > start)
		log_entry(pass, LOG_FETCH, (unsigned int)(pass->now.after - start - 1),
			  mkIRExpr_HWord(start), NULL);
	pass->fetched = line;
}

static void begin_instruction(struct pass *pass, int index)
{
	const IRStmt *mark = pass->block->stmts[index];
	Addr address = mark->Ist.IMark.addr, after = address + mark->Ist.IMark.len;

	end_instruction(pass, address);
	pass->now = (__typeof__(pass->now)){ address, after, classify(pass->block, index) };
	join_piece(pass);

	const uint16_t *counts = pass->now.kind.effects.counts;

	for (int i = 0; i < PL_NR_EXACT_EFFECTS; i++) {
		if (pass->now.kind.repeats && i != PL_EXACT_INSTRUCTIONS &&
		    i != PL_SIMULATED_FETCHES)
			pass->now.on_leaving |= counts[i] ? BIT(i) : 0;
		else
			count(pass, i, counts[i], NULL);
	}
	if (pass->counters & FETCH_COUNTERS)
		fetch(pass);
	pass->now.undecided =
		counts[PL_EXACT_CONDITIONAL] &&
		(pass->counters & (BIT(PL_EXACT_TAKEN) | BIT(PL_SIMULATED_CONDITIONAL_MISSES)));
	/* A branch ends with its displacement, of one byte or of four. */
	pass->now.goes_nowhere =
		pass->now.undecided && (after - address >= 6 ? *(const UInt *)(after - 4) :
							       *(const UChar *)(after - 1)) == 0;
}

/* Tells the call stack of a block at which a tail call may arrive. */
static void begin_block(struct pass *pass, const VexGuestExtents *extents)
{
	struct function function = function_at(pass->start);
	/* A function may look like a stub, but then has unwinding rules that are for it alone. */
	Bool stub = function.size != extents->len[0] && is_stub(extents);

	pass->place = place_of(pass->start);
	pass->function = function.start;
	if (!stub && pass->function != pass->start)
		return;
	log_stack_pointer(pass, LOG_ENTRY);
	join_piece(pass);
	pass->piece->entry = site_at(pass->place);
	pass->piece->is_stub = stub;
	pass->now.is_in_piece = False;
}

static void end_block(struct pass *pass)
{
	IRExpr *next = pass->block->next;
	IRJumpKind kind = pass->block->jumpkind;
	Bool is_indirect = next->tag != Iex_Const && (kind == Ijk_Boring || kind == Ijk_Call);

	if (is_indirect && (pass->counters & BIT(PL_SIMULATED_INDIRECT_MISSES))) {
		join_piece(pass);
		log_entry(pass, LOG_TARGET, pass->now.address % NR_TARGETS, next, NULL);
	}
	if (next->tag == Iex_Const)
		end_instruction(pass, next->Iex.Const.con->Ico.U64);
	end_piece(pass);
	if (tallied_counters && (is_indirect || kind == Ijk_Call || kind == Ijk_Ret))
		log_stack_pointer(pass, kind == Ijk_Call ? LOG_CALL :
					kind == Ijk_Ret	 ? LOG_RETURN :
							   LOG_INDIRECT_JUMP);
	publish_entries(&pass->emitter);
}

/* Our libraries are not counted: their paths depend on timing, and exact counts must repeat. */
static Bool is_our_own(Addr address)
{
	const NSegment *segment = VG_(am_find_nsegment)(address);
	const HChar *path = segment ? VG_(am_get_filename)(segment) : NULL;
	const HChar *name = path ? VG_(strrchr)(path, '/') : NULL;

	return name && VG_(strstr)(name, ".so") &&
	       (VG_(strstr)(name, "/libperfloom.so") || VG_(strstr)(name, "/libperfloom-") ||
		VG_(strstr)(name, "/libpapi.so"));
}

IRSB *instrument(VgCallbackClosure *closure, IRSB *block, const VexGuestLayout *layout,
		 const VexGuestExtents *extents, const VexArchInfo *architecture, IRType guest_word,
		 IRType host_word)
{
	struct pass pass = { { deepCopyIRSBExceptStmts(block) },
			     block,
			     is_our_own(closure->readdr) ? 0 : enabled_counters,
			     closure->readdr };
	int i = 0;

	if (enabled_counters & NEEDS_ALL_LOADS)
		drop_overwritten_registers(block);
	/* Valgrind's own check for changed code comes before the first instruction. */
	for (; i < block->stmts_used && block->stmts[i]->tag != Ist_IMark; i++)
		addStmtToIRSB(pass.emitter.out, block->stmts[i]);
	if (tallied_counters)
		begin_block(&pass, extents);
	for (; i < block->stmts_used; i++) {
		IRStmt *statement = block->stmts[i];
		struct access access = pass.counters & ACCESS_COUNTERS ?
					       access_of(block, statement) :
					       (struct access){ 0 };

		if (statement->tag == Ist_IMark)
			begin_instruction(&pass, i);
		else if (statement->tag == Ist_Exit)
			before_exit(&pass, statement);
		else if (access.size && !pass.now.kind.has_false_accesses)
			count_access(&pass, access);
		addStmtToIRSB(pass.emitter.out, statement);
	}
	end_block(&pass);
	return pass.emitter.out;
}

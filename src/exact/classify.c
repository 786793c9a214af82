/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Works out what an instruction counts as. Branches are recognised by their opcodes, since
 * Valgrind's IR also jumps for REP and LOCK. All else is recognised in the IR.
 */
#include "exact/tool.h"

struct opcode {
	int map; /* The opcode map: 0 for opcodes of one byte, 1 for those after 0F, and so on. */
	UChar byte;
	UChar reg; /* The reg field of the ModRM byte, if there is one. */
	Bool has_rep;
};

static Bool is_prefix(UChar byte)
{
	return (byte & 0xf0) == 0x40 || (byte & 0xe7) == 0x26 || (byte & 0xfc) == 0x64 ||
	       byte == 0xf0 || byte == 0xf2 || byte == 0xf3;
}

static struct opcode decode(const UChar *at, const UChar *end)
{
	Bool has_rep = False;
	int map = 0;

	for (; end - at > 1 && is_prefix(*at); at++)
		has_rep |= *at == 0xf2 || *at == 0xf3;
	if (end - at > 1 && *at == 0x0f) {
		map = 1;
		at++;
	} else if (end - at > 2 && *at == 0xc5) {
		map = 1;
		at += 2;
	} else if (end - at > 3 && *at == 0xc4) {
		map = at[1] & 0x1f;
		at += 3;
	}
	return (struct opcode){ map, *at, end - at > 1 ? at[1] >> 3 & 7 : 0, has_rep };
}

static void classify_branch(struct opcode op, struct effects *effects)
{
	Bool tests_flags = (op.map == 0 && (op.byte & 0xf0) == 0x70) ||
			   (op.map == 1 && (op.byte & 0xf0) == 0x80);

	effects->inverted = tests_flags && (op.byte & 1);
	effects->counts[PL_EXACT_CONDITIONAL] =
		tests_flags || (op.map == 0 && (op.byte & 0xfc) == 0xe0);
	effects->counts[PL_EXACT_UNCONDITIONAL] =
		op.map == 0 &&
		(op.byte == 0xe8 || op.byte == 0xe9 || op.byte == 0xeb ||
		 (op.byte & 0xf6) == 0xc2 || (op.byte == 0xff && op.reg >= 2 && op.reg <= 5));
}

/* The string operations are MOVS, CMPS, STOS, LODS and SCAS. A8 and A9, among them, are TEST. */
static Bool is_string_operation(struct opcode op)
{
	return op.map == 0 && op.byte >= 0xa4 && op.byte <= 0xaf && (op.byte & 0xfe) != 0xa8;
}

#define ARITHMETIC(suffix)    \
	case Iop_Add##suffix: \
	case Iop_Sub##suffix: \
	case Iop_Mul##suffix: \
	case Iop_Div##suffix: \
	case Iop_Sqrt##suffix
#define WITH_EXTREMES(suffix) ARITHMETIC(suffix) : case Iop_Min##suffix : case Iop_Max##suffix

/*
 * Gives the number of floating-point operations: positive for single precision, and negative for
 * double. The IR has a fused multiply-add once for each lane.
 */
static int operations_of(IROp op)
{
	/* clang-format off */
	switch (op) {
	ARITHMETIC(F32): WITH_EXTREMES(32F0x4): case Iop_RecipEst32F0x4: case Iop_RSqrtEst32F0x4:
		return 1;
	case Iop_MAddF32: case Iop_MSubF32:
		return 2;
	WITH_EXTREMES(32Fx4): case Iop_RecipEst32Fx4: case Iop_RSqrtEst32Fx4:
		return 4;
	WITH_EXTREMES(32Fx8): case Iop_RecipEst32Fx8: case Iop_RSqrtEst32Fx8:
		return 8;
	ARITHMETIC(F64): WITH_EXTREMES(64F0x2):
		return -1;
	WITH_EXTREMES(64Fx2): case Iop_MAddF64: case Iop_MSubF64:
		return -2;
	WITH_EXTREMES(64Fx4):
		return -4;
	default:
		return 0;
	}
	/* clang-format on */
}

static void classify_value(const IRExpr *value, uint64_t *counts)
{
	int operations = 0;

	if (value->tag == Iex_Load)
		counts[PL_EXACT_LOADS] = 1;
	else if (value->tag == Iex_Unop)
		operations = operations_of(value->Iex.Unop.op);
	else if (value->tag == Iex_Binop)
		operations = operations_of(value->Iex.Binop.op);
	else if (value->tag == Iex_Triop)
		operations = operations_of(value->Iex.Triop.details->op);
	else if (value->tag == Iex_Qop)
		operations = operations_of(value->Iex.Qop.details->op);
	counts[operations > 0 ? PL_EXACT_SINGLE : PL_EXACT_DOUBLE] +=
		operations > 0 ? operations : -operations;
	counts[PL_EXACT_FP_INSTRUCTIONS] |= operations != 0;
}

static void classify_statement(const IRStmt *statement, uint64_t *counts)
{
	IRStmtTag tag = statement->tag;
	IREffect access = tag == Ist_Dirty ? statement->Ist.Dirty.details->mFx :
			  tag == Ist_CAS   ? Ifx_Modify :
					     Ifx_None;

	if (tag == Ist_WrTmp)
		classify_value(statement->Ist.WrTmp.data, counts);
	counts[PL_EXACT_LOADS] |= tag == Ist_LoadG || access == Ifx_Read || access == Ifx_Modify;
	counts[PL_EXACT_STORES] |= tag == Ist_Store || tag == Ist_StoreG || access == Ifx_Write ||
				   access == Ifx_Modify;
}

struct effects classify(const IRSB *block, int first)
{
	const UChar *bytes = (const UChar *)block->stmts[first]->Ist.IMark.addr;
	UInt length = block->stmts[first]->Ist.IMark.len;
	struct effects effects = { .counts[PL_EXACT_INSTRUCTIONS] = 1 };

	if (enabled_counters == BIT(PL_EXACT_INSTRUCTIONS) || !length)
		return effects;

	struct opcode op = decode(bytes, bytes + length);

	effects.repeats = op.has_rep && is_string_operation(op);
	effects.counts[PL_EXACT_RETIRED] = 1;
	classify_branch(op, &effects);
	for (int i = first + 1; i < block->stmts_used && block->stmts[i]->tag != Ist_IMark; i++)
		classify_statement(block->stmts[i], effects.counts);
	/* For ADDSUB, the IR adds and subtracts in every lane, and then picks. */
	if (op.map == 1 && op.byte == 0xd0) {
		effects.counts[PL_EXACT_SINGLE] /= 2;
		effects.counts[PL_EXACT_DOUBLE] /= 2;
	}
	return effects;
}

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Branches are recognised by their opcodes, since Valgrind's IR also jumps for REP and LOCK. All
 * else is recognised in the IR, but for the few instructions for which that does more than the CPU.
 */
#include "exact/classify.h"

#include <pub_tool_libcbase.h>

struct opcode {
	int map; /* The opcode map: 0 for opcodes of one byte, 1 for those after 0F, and so on. */
	UChar byte;
	UChar modrm; /* the byte after it, if there is one */
	Bool has_rep;
	Bool is_wide; /* It works on 256 bits. */
};

static Bool is_prefix(UChar byte)
{
	return (byte & 0xf0) == 0x40 || (byte & 0xe7) == 0x26 || (byte & 0xfc) == 0x64 ||
	       byte == 0xf0 || byte == 0xf2 || byte == 0xf3;
}

static struct opcode decode(const UChar *at, const UChar *end)
{
	Bool has_rep = False, is_wide = False;
	int map = 0;

	for (; end - at > 1 && is_prefix(*at); at++)
		has_rep |= *at == 0xf2 || *at == 0xf3;
	if (end - at > 2 && *at == 0x0f && (at[1] == 0x38 || at[1] == 0x3a)) {
		map = at[1] == 0x38 ? 2 : 3;
		at += 2;
	} else if (end - at > 1 && *at == 0x0f) {
		map = 1;
		at++;
	} else if (end - at > 2 && *at == 0xc5) {
		map = 1;
		is_wide = at[1] >> 2 & 1;
		at += 2;
	} else if (end - at > 3 && *at == 0xc4) {
		map = at[1] & 0x1f;
		is_wide = at[2] >> 2 & 1;
		at += 3;
	}
	return (struct opcode){ map, *at, end - at > 1 ? at[1] : 0, has_rep, is_wide };
}

static void classify_branch(struct opcode op, struct instruction *instruction)
{
	uint16_t *counts = instruction->effects.counts;
	int reg = op.modrm >> 3 & 7;
	Bool tests_flags = (op.map == 0 && (op.byte & 0xf0) == 0x70) ||
			   (op.map == 1 && (op.byte & 0xf0) == 0x80);

	instruction->inverted = tests_flags && (op.byte & 1);
	counts[PL_EXACT_CONDITIONAL] = tests_flags || (op.map == 0 && (op.byte & 0xfc) == 0xe0);
	counts[PL_EXACT_UNCONDITIONAL] =
		op.map == 0 &&
		(op.byte == 0xe8 || op.byte == 0xe9 || op.byte == 0xeb ||
		 (op.byte & 0xf6) == 0xc2 || (op.byte == 0xff && reg >= 2 && reg <= 5));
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

static void classify_value(const IRExpr *value, uint16_t *counts)
{
	int operations = 0;

	if (value->tag == Iex_Unop)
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

static struct access sized(const IRSB *block, IRExpr *address, const IRExpr *data)
{
	return (struct access){ address, NULL,
				(unsigned int)sizeofIRType(typeOfIRExpr(block->tyenv, data)) };
}

struct access access_of(const IRSB *block, const IRStmt *statement)
{
	struct access access = { 0 };

	if (statement->tag == Ist_WrTmp && statement->Ist.WrTmp.data->tag == Iex_Load) {
		const IRExpr *load = statement->Ist.WrTmp.data;

		access = sized(block, load->Iex.Load.addr, load);
		access.reads = True;
	} else if (statement->tag == Ist_Store) {
		access = sized(block, statement->Ist.Store.addr, statement->Ist.Store.data);
		access.writes = True;
	} else if (statement->tag == Ist_LoadG) {
		const IRLoadG *load = statement->Ist.LoadG.details;
		IRType result, loaded;

		typeOfIRLoadGOp(load->cvt, &result, &loaded);
		access = (struct access){ load->addr, load->guard,
					  (unsigned int)sizeofIRType(loaded), .reads = True };
	} else if (statement->tag == Ist_StoreG) {
		const IRStoreG *store = statement->Ist.StoreG.details;

		access = sized(block, store->addr, store->data);
		access.guard = store->guard;
		access.writes = True;
	} else if (statement->tag == Ist_CAS) {
		const IRCAS *swap = statement->Ist.CAS.details;

		access = sized(block, swap->addr, swap->dataLo);
		access.size *= swap->dataHi ? 2 : 1;
		access.reads = access.writes = True;
	} else if (statement->tag == Ist_Dirty && statement->Ist.Dirty.details->mFx != Ifx_None) {
		const IRDirty *call = statement->Ist.Dirty.details;

		access = (struct access){ call->mAddr,
					  call->guard->tag == Iex_Const ? NULL : call->guard,
					  (unsigned int)call->mSize, call->mFx != Ifx_Write,
					  call->mFx != Ifx_Read };
	}
	return access;
}

/* BT, BTS, BTR and BTC with two registers. */
static Bool tests_bit_of_register(struct opcode op)
{
	return op.map == 1 && (op.byte & 0xe7) == 0xa3 && op.modrm >> 6 == 3;
}

static void correct_operations(struct opcode op, uint16_t *counts)
{
	/* For ADDSUB, the IR adds and subtracts in every lane, and then picks. */
	if (op.map == 1 && op.byte == 0xd0) {
		counts[PL_EXACT_SINGLE] /= 2;
		counts[PL_EXACT_DOUBLE] /= 2;
	}
	/* DPPS makes four products and three sums in each half. The IR sums in every lane. */
	if (op.map == 3 && op.byte == 0x40)
		counts[PL_EXACT_SINGLE] = op.is_wide ? 14 : 7;
}

struct instruction classify(const IRSB *block, int first)
{
	const UChar *bytes = (const UChar *)block->stmts[first]->Ist.IMark.addr;
	UInt length = block->stmts[first]->Ist.IMark.len;
	struct instruction instruction = {
		.effects.counts = { [PL_EXACT_INSTRUCTIONS] = 1, [PL_SIMULATED_FETCHES] = 1 }
	};
	uint16_t *counts = instruction.effects.counts;

	if (enabled_counters == BIT(PL_EXACT_INSTRUCTIONS) || !length)
		return instruction;

	struct opcode op = decode(bytes, bytes + length);

	instruction.repeats = op.has_rep && is_string_operation(op);
	instruction.has_false_accesses = tests_bit_of_register(op);
	counts[PL_EXACT_RETIRED] = 1;
	classify_branch(op, &instruction);
	for (int i = first + 1; i < block->stmts_used && block->stmts[i]->tag != Ist_IMark; i++) {
		struct access access = access_of(block, block->stmts[i]);

		if (block->stmts[i]->tag == Ist_WrTmp)
			classify_value(block->stmts[i]->Ist.WrTmp.data, counts);
		counts[PL_EXACT_LOADS] |= access.reads && !instruction.has_false_accesses;
		counts[PL_EXACT_STORES] |= access.writes && !instruction.has_false_accesses;
	}
	correct_operations(op, counts);
	return instruction;
}

Bool is_stub(const VexGuestExtents *block)
{
	static const UChar endbr64[] = { 0xf3, 0x0f, 0x1e, 0xfa };
	const UChar *at = (const UChar *)block->base[0], *end = at + block->len[0];

	if (block->len[0] > sizeof(endbr64) && VG_(memcmp)(at, endbr64, sizeof(endbr64)) == 0)
		at += sizeof(endbr64);
	if (at == end)
		return False;

	struct opcode op = decode(at, end);

	return op.map == 0 && op.byte == 0xff && op.modrm == 0x25;
}

/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Spares the translation work that does not change its result. */
#include "exact/prune.h"

#include <libvex_guest_amd64.h>

#include "exact/classify.h"

/* One bit for each word of the guest's state, of which the first hold the integer registers. */
#define WORD_BIT(offset) (1ULL << (offset) / 8)
#define REGISTER_BIT(name) WORD_BIT(offsetof(VexGuestAMD64State, guest_##name))
#define FIRST_VECTOR ((Int)offsetof(VexGuestAMD64State, guest_YMM0))

/* As with Valgrind's own tools, these are up to date where an access to memory faults. */
#define SEEN_BY_A_FAULT (REGISTER_BIT(RIP) | REGISTER_BIT(RSP) | REGISTER_BIT(RBP))

void skip_check(const IRSB *block, const HChar *caller, Bool is_flat,
		IRType word) __asm__("__wrap_sanityCheckIRSB");

/* The linker's --wrap sends Valgrind's checks of its own IR here. They take a fifth of its time. */
void skip_check(const IRSB *block, const HChar *caller, Bool is_flat, IRType word)
{
}

void drop_overwritten_registers(IRSB *block)
{
	uint64_t overwritten = REGISTER_BIT(RIP); /* by what follows, or by the jump at the end */

	for (int i = block->stmts_used; i--;) {
		const IRStmt *statement = block->stmts[i];
		const IRExpr *value =
			statement->tag == Ist_WrTmp ? statement->Ist.WrTmp.data : NULL;

		if (statement->tag == Ist_Put && statement->Ist.Put.offset < FIRST_VECTOR) {
			uint64_t bit = WORD_BIT(statement->Ist.Put.offset);

			if (overwritten & bit)
				block->stmts[i] = IRStmt_NoOp();
			else if (typeOfIRExpr(block->tyenv, statement->Ist.Put.data) == Ity_I64)
				overwritten |= bit;
		} else if (value && value->tag == Iex_Get && value->Iex.Get.offset < FIRST_VECTOR) {
			overwritten &= ~WORD_BIT(value->Iex.Get.offset);
		} else if (statement->tag == Ist_Exit || statement->tag == Ist_Dirty) {
			overwritten = 0;
		} else if (access_of(block, statement).size) {
			overwritten &= ~SEEN_BY_A_FAULT;
		}
	}
}

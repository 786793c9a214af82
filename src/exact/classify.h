/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Works out what an instruction counts as. */
#pragma once

#include "exact/tool.h"

struct instruction {
	struct pl_exact_effects effects; /* without those of its single accesses to memory */
	Bool repeats;		 /* It has a REP prefix, and jumps to itself for each round. */
	Bool inverted;		 /* Valgrind tests the opposite of this branch's condition. */
	Bool has_false_accesses; /* Valgrind goes through memory, where the CPU does not. */
};

/* Classifies the instruction whose IMark is the statement `first` of the block. */
struct instruction classify(const IRSB *block, int first);

struct access {
	IRExpr *address;
	IRExpr *guard; /* NULL if it always happens */
	unsigned int size;
	Bool reads, writes;
};

/* What a statement does to memory. The size is 0 if it does nothing. */
struct access access_of(const IRSB *block, const IRStmt *statement);

/* Whether the block only jumps on through a pointer beside its code, as an entry of a PLT does. */
Bool is_stub(const VexGuestExtents *block);

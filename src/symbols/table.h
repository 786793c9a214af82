/* The symbols of one module by address: from ELF, from a JIT's map, or from the kernel. */
#pragma once

#include "symbols/elf.h"

struct pl_symbol {
	const char *name; /* not terminated; NULL for a mere boundary */
	size_t length;
	bool is_local;
};

/* All zeros is an empty one. */
struct pl_symbol_table {
	pl_ranges ranges; /* with indexes of `symbols`; a label has no size */
	PL_VEC(struct pl_symbol) symbols;
	PL_VEC(struct pl_jit_moment) written; /* for a JIT: when each symbol was */
	struct pl_file_bytes files[3];	      /* that hold the names, unless the module's own do */
	Elf *mini_debug;		      /* in the first of those, or NULL */
};

int pl_symbols_add(struct pl_symbol_table *table, uint64_t start, uint64_t size,
		   struct pl_symbol symbol);

/* Leaves it empty. */
void pl_symbols_free(struct pl_symbol_table *table);

/* Each of these fills an empty table, and fails only for lack of memory. */
int pl_read_elf_symbols(struct pl_symbol_table *table, struct pl_elf *elf);
/* While a map may grow, a last line with no newline is taken to be half written. */
int pl_read_jit_symbols(struct pl_symbol_table *table, const struct pl_code *code, bool may_grow);
int pl_read_kernel_symbols(struct pl_symbol_table *table);

/* Fills it, in no order, with what a JIT has written after the cursor, and moves that on. */
int pl_read_jit_news(struct pl_symbol_table *table, const struct pl_code *code,
		     struct pl_jit_cursor *cursor);

/*
 * Adds the names in a jitdump file, whose bytes have to outlive the table. It starts at `*at`,
 * which is 0 or the start of a record, and leaves that after the last whole one.
 */
int pl_parse_jit_dump(struct pl_symbol_table *table, const char *bytes, size_t size, size_t *at);

/* Whether this user may see the kernel's addresses, without which its frames have no names. */
bool pl_kernel_symbols_are_readable(void);

/*
 * NULL if there is none. A label reaches up to whatever starts or ends next. That includes the
 * start of the function that holds the address, which is 0 if unknown.
 */
const struct pl_symbol *pl_find_symbol(const struct pl_symbol_table *table, uint64_t address,
				       uint64_t function_start);

/*
 * A JIT reuses addresses, so this is the last name that the address had got when its code was seen.
 * Some JITs write names only later, and then it is the first.
 */
const struct pl_symbol *pl_find_jit_symbol(const struct pl_symbol_table *table, uint64_t address,
					   struct pl_jit_moment seen);

/*
 * Files, lines and inlined functions from DWARF. libdw changes the bytes that it is given, and ends
 * or crashes the process when memory runs out. So only the process of dwarf_reader.h uses this,
 * and nothing here is ever freed.
 */
#pragma once

#include "base/map.h"
#include "symbols/dwarf_reader.h"
#include "symbols/open_dwarf.h"

/* All zeros before it is opened. */
struct pl_scopes {
	struct pl_opened_dwarf opened;
	PL_VEC(struct pl_scope *) all; /* by id, less 1 */
	pl_ranges units;
	/* Where each function has a copy that is not inlined. */
	PL_MAP(struct pl_whole_copy {
		const void *key;
		uint64_t address;
	})
	whole_copies;
	/*
	 * For the functions that have no linkage name: theirs with its namespaces, types or module.
	 */
	PL_MAP(struct pl_qualified_name {
		const void *key;
		char *name;
	})
	qualified_names;
};

int pl_scopes_open(struct pl_scopes *scopes, struct pl_elf *elf);

typedef int pl_source_frame_visitor(const struct pl_source_frame *frame, void *data);

/* Visits the function that holds an address, and then each that is inlined there. */
int pl_scopes_visit(struct pl_scopes *scopes, uint64_t address, pl_source_frame_visitor *visit,
		    void *data);

/* After that: what has kept it from telling all. */
enum pl_lack pl_scopes_lack(const struct pl_scopes *scopes, uint64_t address);

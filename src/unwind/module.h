/*
 * A module is a file of code, the anonymous code of one process, the kernel, or a Python function.
 */
#pragma once

#include <elfutils/libdw.h>

#include "base/names.h"
#include "symbols/interpreter.h"
#include "unwind/roots.h"
#include "unwind/unwind.h"

struct pl_module {
	uint32_t id; /* from 1 */
	struct pl_code code;

	/* pl_module_load() fills these in. */
	bool loaded;
	struct pl_elf elf;
	Dwarf_CFI *eh_frame;
	struct pl_interpreter interpreter;

	/* pl_module_debug_frame() fills these in. */
	bool sought_debug_frame;
	struct pl_debug_frame {
		char *bytes;
		Elf *elf;
		Dwarf *dwarf;
		Dwarf_CFI *rules;
	} debug_frame;
};

/* All zeros is an empty set. */
struct pl_modules {
	struct pl_roots roots;
	PL_VEC(struct pl_module *) all; /* by id, less 1 */
	struct pl_names paths;
	PL_MAP(struct pl_module_file {
		struct {
			uint64_t path, inode;
		} key;
		struct pl_module *module; /* the latest */
		uint32_t nr_recoveries;
	})
	files;
	size_t copied_bytes, recovered_bytes;
	bool has_interpreter; /* One of those that are loaded has. */
};

/* Each gives NULL only if there is no memory. */
struct pl_module *pl_modules_add(struct pl_modules *modules, struct pl_code code);
struct pl_module *pl_modules_add_file(struct pl_modules *modules, pid_t pid,
				      const struct pl_mapping *mapping);
void pl_modules_free(struct pl_modules *modules);

/* Parses the file on the first call. From then on `code` never changes. */
int pl_module_load(struct pl_modules *modules, struct pl_module *module);

/* The call frame rules in .debug_frame, for code that has none in .eh_frame; or NULL. */
Dwarf_CFI *pl_module_debug_frame(struct pl_module *module);

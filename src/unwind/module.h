/* A file of code with its debug file, or the anonymous code of one process. */
#pragma once

#include <elfutils/libdw.h>
#include <gelf.h>

#include "base/file_bytes.h"
#include "base/paths.h"
#include "unwind/unwind.h"

#define PL_MAX_BUILD_ID 64

struct pl_segment {
	uint64_t offset, size, address;
};

struct pl_module {
	uint32_t id;	   /* from 1 */
	const char *path;  /* NULL for anonymous code, whose offsets are addresses */
	pid_t pid;	   /* of a process that had it */
	pid_t forked_from; /* for anonymous code */
	struct pl_file_bytes image, debug_image;

	/* From pl_module_load(). All that is missing or damaged stays zero. */
	bool loaded;
	Elf *elf;
	PL_VEC(struct pl_segment) segments;
	uint64_t entry;
	char build_id[2 * PL_MAX_BUILD_ID + 1];
	Dwarf_CFI *eh_frame;

	/* Behind the functions below, which fill them in on first use. */
	bool sought_debug_file, sought_dwarf;
	Elf *debug_elf;
	Dwarf *dwarf;
};

/* All zeros is an empty set. */
struct pl_modules {
	PL_VEC(struct pl_module *) all; /* by id, less 1 */
	struct pl_paths files;
	size_t copied_bytes;
};

/* Each gives NULL only if there is no memory. */
struct pl_module *pl_modules_add_file(struct pl_modules *modules, pid_t pid,
				      const struct pl_mapping *mapping);
struct pl_module *pl_modules_add_anonymous(struct pl_modules *modules, pid_t pid);
void pl_modules_free(struct pl_modules *modules);

void pl_module_load(struct pl_modules *modules, struct pl_module *module);

/* Lets go of contents that are no longer those that ran. */
void pl_module_drop_if_overwritten(struct pl_module *module);

/* From an offset in the file to the address that its tables use. */
bool pl_module_address(const struct pl_module *module, uint64_t offset, uint64_t *address);

/* NULL unless the file has all of these bytes. */
const uint8_t *pl_module_bytes(const struct pl_module *module, uint64_t offset, size_t size);

/* The separate debug file, or NULL. */
Elf *pl_module_debug_file(struct pl_module *module);

/* The section .debug_NAME of the module or else of its debug file, or NULL. */
Elf_Scn *pl_module_debug_section(struct pl_module *module, const char *name);

/* Slow the first time, if the sections are compressed. NULL if there is none. */
Dwarf *pl_module_dwarf(struct pl_module *module);

/* NULL unless it is there and has contents. `elf` may be NULL. */
Elf_Scn *pl_elf_section(Elf *elf, const char *name);

/* In hex; empty if there is none. */
void pl_elf_build_id(Elf *elf, char text[static 2 * PL_MAX_BUILD_ID + 1]);

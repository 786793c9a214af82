/* A module's ELF file, and its separate debug file. A handle serves one thread. */
#pragma once

#include <gelf.h>

#include "symbols/code.h"
#include "symbols/ranges.h"

#define PL_MAX_BUILD_ID 64
#define PL_DEBUG_ROOT "/usr/lib/debug"

/* What is missing or damaged is zero, and the functions below then find nothing. */
struct pl_elf {
	const struct pl_code *code;
	Elf *elf;
	uint64_t entry;
	char build_id[2 * PL_MAX_BUILD_ID + 1]; /* in hex */
	PL_VEC(struct pl_segment {
		uint64_t offset, size, address;
		bool is_code;
	})
	segments;

	/* These are filled in on first use. */
	bool sought_debug_file, sought_functions;
	struct pl_file_bytes debug_bytes;
	char *debug_path;
	Elf *debug_elf;
	pl_ranges functions;
};

/* Fails only for lack of memory. Close it in any case. */
int pl_elf_open(struct pl_elf *elf, const struct pl_code *code);
void pl_elf_close(struct pl_elf *elf);

/* These write an id in hex, or nothing if there is none. */
void pl_spell_build_id(const void *id, ssize_t size, char text[static 2 * PL_MAX_BUILD_ID + 1]);
void pl_read_build_id(Elf *elf, char text[static 2 * PL_MAX_BUILD_ID + 1]);

/* From an offset in the file to the address that its tables use. */
bool pl_elf_address(const struct pl_elf *elf, uint64_t offset, uint64_t *address);

/* NULL unless the file has all of these bytes. */
const uint8_t *pl_code_bytes(const struct pl_code *code, uint64_t offset, size_t size);

/* The separate debug file, or NULL. */
Elf *pl_elf_debug_file(struct pl_elf *elf);

/* The file that has the DWARF: the module itself, or else its debug file. */
Elf *pl_elf_with_dwarf(struct pl_elf *elf);

/* NULL unless it is there and has contents. `elf` may be NULL. */
Elf_Scn *pl_section(Elf *elf, const char *name);

/* The same for .debug_NAME, compressed or not. */
Elf_Scn *pl_debug_section(Elf *elf, const char *name);

/* The function that holds an address, as .eh_frame bounds it, or NULL. */
const struct pl_range *pl_elf_function_at(struct pl_elf *elf, uint64_t address);

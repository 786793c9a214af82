/*
 * Makes an ELF file out of what a process has loaded, for when the file itself is gone. It has the
 * code, the unwind rules, the exported names and the build id, each at its offset in the original.
 */
#pragma once

#include "base/file_bytes.h"

/* The process's memory, which is untrusted. */
struct pl_loaded_memory {
	bool (*read)(const struct pl_loaded_memory *memory, uint64_t address, void *to,
		     size_t size);
};

/* `base` is where the file's first byte is mapped. False if it is no ELF file, or over `most`. */
bool pl_copy_loaded_elf(const struct pl_loaded_memory *memory, uint64_t base, size_t most,
			struct pl_file_bytes *file);

/* Finding the bytes of a file that a process has mapped, with no privilege. */
#pragma once

#include "unwind/roots.h"
#include "unwind/unwind.h"

/* By its path, also in a container, or by the links that /proc has to it. Fills in `code->file`. */
bool pl_find_mapped_file(struct pl_code *code, pid_t pid, const struct pl_mapping *mapping,
			 const struct pl_roots *roots);

/*
 * For a file that this has not found, which takes much longer: among the process's open files, or
 * else as a copy of at most `most` bytes from its memory. Sets `code->fate` too.
 */
void pl_recover_mapped_file(struct pl_code *code, pid_t pid, const struct pl_mapping *mapping,
			    size_t most);

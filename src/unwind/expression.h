/* The DWARF expressions of call frame rules: PLT entries, signal frames and realigned stacks. */
#pragma once

#include <elfutils/libdw.h>

#include "unwind/frame.h"

/* False if it is malformed, or needs memory outside the copy of the stack. */
bool pl_evaluate(const Dwarf_Op *ops, size_t count, const struct pl_frame *frame, uint64_t cfa,
		 uint64_t *result);

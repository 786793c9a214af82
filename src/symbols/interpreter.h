/* Recognising CPython in a module by its symbols, which even a stripped build exports. */
#pragma once

#include "python/layout.h"
#include "symbols/elf.h"

/* Addresses are those of the file's own tables. */
struct pl_interpreter {
	bool exists;
	const struct pl_python_layout *layout; /* NULL if the version or the build is not known */
	uint64_t runtime, code_type;	       /* _PyRuntime and PyCode_Type */
	/* _PyEval_EvalFrameDefault(), the function that runs Python's frames. */
	uint64_t eval, eval_offset, eval_size;
};

struct pl_interpreter pl_find_interpreter(const struct pl_elf *elf);

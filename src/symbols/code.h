/* Where a module's code comes from. It does not change once samples lie in it. */
#pragma once

#include "base/file_bytes.h"

enum pl_code_kind {
	PL_CODE_FILE,	   /* Offsets are those in the file. */
	PL_CODE_ANONYMOUS, /* A JIT's code in one process. Offsets are addresses. */
	PL_CODE_KERNEL,	   /* Offsets are addresses. */
	PL_CODE_PYTHON,	   /* One function. The path is its source, and offsets are lines. */
};

struct pl_code {
	enum pl_code_kind kind;
	const char *path;
	struct pl_file_bytes file; /* none if it could not be opened */
	const char *root;	   /* the way into the container that has the file, or NULL */
	pid_t pid;		   /* of anonymous code */
	pid_t forked_from;	   /* the parent of that process, or 0 */
	const char *name;	   /* of a Python function */
	uint32_t first_line;	   /* of that, if its name has yet to be qualified; else 0 */
};

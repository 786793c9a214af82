/* Where a module's code comes from. It does not change once samples lie in it. */
#pragma once

#include "base/file_bytes.h"

enum pl_code_kind {
	PL_CODE_FILE,	   /* Offsets are those in the file. */
	PL_CODE_ANONYMOUS, /* A JIT's code in one process. Offsets are addresses. */
	PL_CODE_KERNEL,	   /* Offsets are addresses. */
	PL_CODE_PYTHON,	   /* One function. The path is its source, and offsets are lines. */
};

/* Why a file could not be opened. Its bytes are then missing, or a copy of what was loaded. */
enum pl_file_fate {
	PL_FILE_FOUND,
	PL_FILE_GONE,
	PL_FILE_REPLACED,
	PL_FILE_FORBIDDEN,
	PL_FILE_OVERWRITTEN,
};

/* Where a process's JIT may have written its names. */
struct pl_jit {
	pid_t pid, forked_from; /* as the process has them; the second may be 0 */
	uint64_t birth_ns;	/* on CLOCK_REALTIME; a map that is older is another's */
	const char *dump;	/* the path of its jitdump file, or NULL */
	enum pl_jit_runtime {
		PL_SOME_JIT,
		PL_NODE,
		PL_JVM
	} runtime;
};

/* A moment in the life of a JIT. A jitdump's entries have times, but a map's only an order. */
struct pl_jit_moment {
	uint64_t ns; /* on CLOCK_MONOTONIC */
	uint64_t map_size;
};

/* How much of a JIT's files has been read. All zeros at first. */
struct pl_jit_cursor {
	size_t map_size, dump_size;
};

struct pl_code {
	enum pl_code_kind kind;
	const char *path;
	struct pl_file_bytes file; /* none if it could not be opened */
	enum pl_file_fate fate;
	const char *root;    /* the way into the container that has the file, or NULL */
	struct pl_jit jit;   /* of anonymous code */
	const char *name;    /* of a Python function */
	uint32_t first_line; /* of that, if its name has yet to be qualified; else 0 */
};

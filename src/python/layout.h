/*
 * Where CPython keeps what a stack is made of. Async-signal-safe.
 *
 * The numbers are offsets into its structs on 64-bit Linux, and are the same throughout a minor
 * version. tests/python/layout.c checks each against that version's own headers.
 */
#pragma once

#include "base/util.h"

/* How a thread's frames are linked, and how they show where the interpreter was entered from C. */
enum pl_python_chain {
	PL_FRAME_OBJECTS, /* Up to 3.10, each frame has a C frame of its own. */
	PL_ENTRY_FLAGS,	  /* In 3.11, a flag marks the first frame of each C frame. */
	PL_ENTRY_FRAMES,  /* From 3.12, a dummy frame on the C stack precedes that one. */
};

enum pl_python_line_format {
	PL_LNOTAB,	   /* up to 3.9 */
	PL_LINE_RANGES,	   /* 3.10 */
	PL_LOCATION_TABLE, /* from 3.11 */
};

/* A frame with this owner, or a later one in CPython's list, is such a dummy. */
#define PL_ENTRY_FRAME_OWNER 3
#define PL_GENERATOR_OWNER 1

/* From 3.14, the low bits of a frame's references are flags. */
#define PL_PYTHON_POINTER_TAGS UINT64_C(3)

/* The bits of a string's state, from its kind on. The kind is the size of a character. */
#define PL_STRING_KIND_MASK 7
#define PL_STRING_IS_COMPACT 8
#define PL_STRING_IS_ASCII 16

struct pl_python_layout {
	uint8_t minor;
	bool is_free_threaded;
	enum pl_python_chain chain;
	enum pl_python_line_format lines;

	/* With `are_published`, these three are the places in _PyRuntime that hold the offsets. */
	struct {
		bool are_published;
		uint16_t first_interpreter, next_interpreter, first_thread;
	} lists;
	struct {
		uint16_t next, pthread, tid; /* `tid` is 0 if the version does not keep it. */
		uint16_t frame;		     /* or, if there are C frames, the innermost of those */
	} thread;
	struct {
		bool exists;
		uint16_t frame, previous;
	} c_frame;
	struct {
		uint16_t previous, code, instruction, owner, is_entry;
		uint16_t copy_index; /* Without the GIL, each thread runs a copy of the bytecode. */
		/*
		 * The byte at `state` is `executing` unless the frame has returned, yielded or made
		 * way for a callee. `state` is 0 from 3.14, which has no such mark but takes the
		 * code out of a frame that has returned.
		 */
		uint8_t state, executing;
	} frame;
	struct {
		uint16_t name, file, first_line, line_table;
		uint16_t bytecode, first_traceable, copies;
	} code;
	struct {
		uint16_t type, size, bytes;
	} object;
	struct {
		uint16_t state, kind_shift, ascii_text, other_text;
	} string;
};

/* What the symbols of an interpreter tell of its build. */
struct pl_python_build {
	uint32_t version;      /* the value of Py_Version, which exists from 3.11; else 0 */
	bool has_3_10_symbol;  /* PyAIter_Check */
	bool has_3_9_symbol;   /* PyCMethod_New */
	bool is_free_threaded; /* _Py_DecRefShared */
};

/* NULL for a build that is not known. That includes alphas and betas, whose structs still change.
 */
const struct pl_python_layout *pl_python_layout_of(struct pl_python_build build);

/*
 * Reading a thread's Python frames. Async-signal-safe.
 *
 * The same code serves the agent, which reads its own thread in a signal handler, and the command,
 * which reads another process. Neither trusts a pointer: a thread may be interrupted half way
 * through a call, and its program may have written anything anywhere.
 *
 * Names and lines are looked up anew each time. CPython frees code objects and reuses their memory,
 * so nothing that was learnt of an address holds for the next sample.
 */
#pragma once

#include "python/layout.h"

#define PL_MOST_PYTHON_FRAMES 1024

/* A stack with that many frames takes this much, if its functions repeat as in a recursion. */
#define PL_MOST_PYTHON_BYTES (48 << 10)

/* The interpreter of a process, and the way into its memory. */
struct pl_python_process {
	const struct pl_python_layout *layout;
	uint64_t code_type; /* the address of PyCode_Type */
	/* Gives the bytes, which last until the next call, or NULL if they cannot be read. */
	const void *(*view)(struct pl_python_process *process, uint64_t address, size_t size);
	/*
	 * Optional. The bytes as they were just before the first view(), or NULL if they were not
	 * read then. Those of the last view() stay valid.
	 */
	const void *(*view_earlier)(struct pl_python_process *process, uint64_t address,
				    size_t size);
	/* Optional. Later views are to give bytes that are newer than those of the frames. */
	void (*renew)(struct pl_python_process *process);
	/*
	 * Optional. Whether a code object already had this hash before the frames were read. If so,
	 * it has been neither freed nor replaced under the read.
	 */
	bool (*confirm)(struct pl_python_process *process, uint64_t code, uint64_t hash);
	bool is_own; /* The thread is the calling one, and so stands still. */
	/*
	 * Tells view() that the address comes from a frame that may be half made or half gone, and
	 * so may point to what has been freed. The frames further out keep alive what they refer
	 * to.
	 */
	bool may_dangle;
};

/* UTF-8, at an offset from the start of the stack. It is not terminated. */
struct pl_python_text {
	uint16_t offset, size;
};

struct pl_python_frame {
	uint64_t code;	  /* the address of its code object */
	uint64_t pointer; /* one that the C frame which runs it has to hold, at least roughly */
	/*
	 * The interpreter runs a series of frames in one C frame. The outermost of them has an
	 * address inside that C frame here, or PL_SOME_C_FRAME if it is unknown. The others have 0.
	 */
	uint64_t c_frame;
	uint32_t line, first_line;
	struct pl_python_text name, file;
};

#define PL_SOME_C_FRAME 1

/* It has no pointers, so that it can go through the channel. The texts follow the frames. */
struct pl_python_stack {
	uint16_t size; /* of all of it, in bytes; a multiple of 8 */
	uint16_t nr_frames;
	uint8_t is_cut;		     /* There was no room for the outer frames. */
	uint8_t has_qualified_names; /* Before 3.11, code knows only the last part of its name. */
	uint8_t is_line_stale;	     /* The innermost frame called or returned under the read. */
	uint8_t is_unconfirmed; /* The first frame is blank, and stands for all from there in. */
	struct pl_python_frame frames[]; /* from the innermost out */
};

/*
 * Reads the frames of the thread whose PyThreadState lies at an address, into a buffer with `room`
 * bytes. A thread outside Python has none. False if they make no sense.
 */
bool pl_read_python_stack(struct pl_python_process *process, uint64_t thread,
			  struct pl_python_stack *stack, size_t room);

/* Whether `size` bytes from anywhere are a stack whose texts lie inside it. */
bool pl_is_python_stack(const struct pl_python_stack *stack, size_t size);

/* False if the word cannot be read. */
bool pl_read_python_word(struct pl_python_process *process, uint64_t address, uint64_t *word);

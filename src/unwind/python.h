/* The unwinder's part for Python: it gets a thread's frames, and puts them among the native ones.
 */
#pragma once

#include "base/names.h"
#include "python/stack.h"
#include "unwind/module.h"
#include "unwind/peeks.h"

struct pl_space;

/* A thread's Python frames as sites, from the innermost out. */
struct pl_python_sites {
	PL_VEC(struct pl_python_site {
		uint32_t id;
		uint64_t c_frame; /* as in struct pl_python_frame */
	})
	frames;
	uint64_t pointer; /* of the innermost, or 0 if that is unconfirmed */
	bool is_cut;
};

/* What is kept of a process whose frames are read from outside. All zeros at first. */
struct pl_python_space {
	PL_VEC(struct pl_python_state {
		uint64_t address; /* of a PyThreadState */
		uint64_t pthread, tid;
	})
	states;
	uint64_t listed_ns;
	uint64_t nr_reads;
	PL_MAP(struct pl_python_code {
		uint64_t key;	     /* the address of a code object */
		uint64_t hash;	     /* of what was last seen there */
		uint64_t first_read; /* the number of the first read that saw it */
	})
	codes;
	PL_MAP(struct pl_python_thread {
		pid_t key;
		pl_peek_plan frame_plan, code_plan;
		/* The read for its last sample, and how often lately a read did not fit a sample.
		 */
		struct pl_python_sites earlier;
		double fresh_misses, earlier_misses;
	})
	threads;
};

void pl_python_space_free(struct pl_python_space *python);

/* The same for all processes. */
struct pl_python_unwinder {
	struct pl_names texts;
	PL_MAP(struct pl_python_function {
		struct {
			uint32_t name, file, first_line, root;
		} key;
		struct pl_module *module;
	})
	functions;
	struct pl_python_tally tally;
	struct pl_python_sites sites;
	uint64_t register_miss_ns; /* when a site last got one; see python_weave.c */
	struct pl_peeks peeks;
	union {
		struct pl_python_stack stack;
		char bytes[PL_MOST_PYTHON_BYTES];
	} read;
};

void pl_python_unwinder_free(struct pl_python_unwinder *python);

/* An interpreter as a process has it. */
struct pl_loaded_interpreter {
	struct pl_module *module;
	uint64_t base; /* An address of the file's tables plus this is one in the process. */
};

/*
 * Reads a thread's frames from outside, into the unwinder's `read`. `is_expected` says that the
 * native stack shows some. Gives the thread's record, or NULL if no frames were read.
 */
struct pl_python_thread *pl_fetch_python(struct pl_unwinder *unwinder, struct pl_space *space,
					 struct pl_loaded_interpreter interpreter, pid_t tid,
					 bool is_expected);

/* Gives each frame its site. `root` is the way into the process's container, or NULL. */
void pl_find_python_sites(struct pl_unwinder *unwinder, const struct pl_python_stack *stack,
			  const char *root, struct pl_python_sites *sites);

/*
 * Gives the node for the unwinder's trace, as pl_intern_trace() does, but with the thread's Python
 * frames in it. Of the capture's stack, only the bytes count here, which start at `stack_start`.
 */
uint32_t pl_intern_with_python(struct pl_unwinder *unwinder, struct pl_space *space,
			       const struct pl_capture *capture, uint64_t stack_start, bool whole);

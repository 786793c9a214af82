/*
 * The one unwinder. Samplers hand it registers and a copy of the stack, in order of time with the
 * changes to each process's address space. It keeps each distinct stack once, as a node of a trie.
 * A function that runs out of memory says nothing; the next one that gives a node gives 0.
 */
#pragma once

#include <stdio.h>
#include <sys/types.h>

#include "base/arch.h"
#include "base/vec.h"
#include "symbols/code.h"

struct pl_python_stack;
struct pl_unwinder;

/* With `polls`, an address in no known mapping has /proc/PID/maps read again, at a bounded rate. */
int pl_unwinder_create(struct pl_unwinder **unwinder, bool polls);
void pl_unwinder_destroy(struct pl_unwinder *unwinder);

/* Whether a good part of an ELF file's code keeps a frame pointer, by its rules at a few places. */
bool pl_file_keeps_frame_pointers(const char *path);

/* An executable mapping, which replaces what it overlaps. */
struct pl_mapping {
	uint64_t start, size, offset;
	uint64_t inode;	  /* 0 if anonymous */
	const char *path; /* as the kernel gives it, such as "[vdso]" or "//anon" */
};

void pl_unwinder_map(struct pl_unwinder *unwinder, pid_t pid, const struct pl_mapping *mapping);

/* The same from untrusted lines in the format of /proc/PID/maps, and from that file itself. */
void pl_unwinder_add_maps(struct pl_unwinder *unwinder, pid_t pid, const char *text, size_t size);
void pl_unwinder_read_maps(struct pl_unwinder *unwinder, pid_t pid);

/* Reads those of a thread, since the first shows none once it has exited. */
void pl_unwinder_read_maps_through(struct pl_unwinder *unwinder, pid_t pid, pid_t tid);

/*
 * Says that the next samples may be newer than all that has been read from /proc. An address that
 * is sure to be code then has it read again at once, one time for each process.
 */
void pl_unwinder_expect_news(struct pl_unwinder *unwinder);

/* It is called after each such read, to add mappings that had gone by then. */
typedef void pl_poll_hook(void *data, pid_t pid);

void pl_unwinder_set_poll_hook(struct pl_unwinder *unwinder, pl_poll_hook *hook, void *data);

void pl_unwinder_fork(struct pl_unwinder *unwinder, pid_t parent, pid_t child);

/* Forgets the process's mappings, as at an exec or its end. */
void pl_unwinder_forget(struct pl_unwinder *unwinder, pid_t pid);

/* Frees what was kept for reading the Python frames of a thread that has ended. */
void pl_unwinder_forget_thread(struct pl_unwinder *unwinder, pid_t pid, pid_t tid);

/*
 * A site is a place in the code that a stack has led to. The first ones stand for something else.
 */
enum pl_stand_in {
	PL_SITE_CUT = 1,
	PL_SITE_KERNEL,
	PL_SITE_UNSAMPLED,
	PL_SITE_UNPAIRED,
	PL_SITE_UNKNOWN,
	PL_LAST_STAND_IN = PL_SITE_UNKNOWN
};

const char *pl_stand_in_name(enum pl_stand_in site);

/* The innermost frame of a stack, on top of the node of its callers, which is 0 or a lower one. */
struct pl_stack_node {
	uint32_t parent, site;
};

struct pl_capture {
	const struct pl_registers *registers; /* of user mode; NULL if there are none */
	const void *stack; /* from the stack pointer up, not aligned, not trusted */
	size_t size;
	bool leaf_only;		    /* Only the PC is known, and no caller is missed. */
	bool in_kernel;		    /* The frame PL_SITE_KERNEL then follows those of user mode. */
	const uint64_t *kernel_pcs; /* the frames inside that one, the innermost first */
	size_t nr_kernel_pcs;
	/*
	 * The return addresses that the frame pointer has led to, unchecked, the innermost first.
	 */
	const uint64_t *chain;
	size_t chain_length;

	pid_t tid; /* 0 to do without Python's frames, and those beyond the copy */
	/*
	 * As the agent has read them, and checked. If NULL they are read from outside, and so
	 * later.
	 */
	const struct pl_python_stack *python;
	uint64_t time_ns; /* of a sample in a series; else 0 */
	bool is_still;	  /* The thread has not run since. */
};

/*
 * A stack that does not reach the thread's outermost frame starts with PL_SITE_CUT. The Python
 * frames of the part that is missing are still known, and stand outside that.
 */
uint32_t pl_unwind(struct pl_unwinder *unwinder, pid_t pid, const struct pl_capture *capture);

typedef PL_VEC(uint64_t) pl_return_places;

/*
 * The same for a launch of GPU work, without the frames of our agent and of the GPU's runtime. It
 * reads no frames from the process. `places` gets the addresses at which the stack holds its return
 * addresses, rising, or none if they are not all known.
 */
uint32_t pl_unwind_launch(struct pl_unwinder *unwinder, pid_t pid, const struct pl_capture *capture,
			  pl_return_places *places);

/*
 * Whether the last stack has needed memory of the process that its capture lacked. The sooner such
 * a capture is unwound, the better.
 */
bool pl_unwinder_has_read_late(const struct pl_unwinder *unwinder);

/* Writes a sentence on the main causes of the stacks that are cut, after a blank; or nothing. */
void pl_explain_cuts(const struct pl_unwinder *unwinder, FILE *out);

/* Gives the node for one more frame on top of `parent`, which may be 0. */
uint32_t pl_unwinder_extend(struct pl_unwinder *unwinder, uint32_t parent, enum pl_stand_in site);

uint32_t pl_unwinder_parent(const struct pl_unwinder *unwinder, uint32_t node);

/* The stack without PL_SITE_KERNEL and the frames inside that. It may be 0. */
uint32_t pl_unwinder_user_part(const struct pl_unwinder *unwinder, uint32_t node);

/* Whether a stack reaches the outermost frame of its thread. */
bool pl_unwinder_is_whole(const struct pl_unwinder *unwinder, uint32_t node);

/* The node of the innermost Python frame of a stack, or 0. */
uint32_t pl_unwinder_python_part(const struct pl_unwinder *unwinder, uint32_t node);

struct pl_trie_site {
	const struct pl_code *code; /* NULL for a stand-in; it lasts as the unwinder does */
	uint64_t offset;
	/* If not 0, it is one of several calls, up to this far after the offset. */
	uint32_t spread;
	struct pl_jit_moment seen; /* for a JIT's code */
};

struct pl_trie_site pl_unwinder_site(const struct pl_unwinder *unwinder, uint32_t node);

/* How the reading of Python's frames has gone. The texts are paths, or NULL. */
struct pl_python_tally {
	uint64_t nr_read, nr_failed, nr_refused;
	/* Samples whose frames were read from outside, and those of them that they did not fit. */
	uint64_t nr_late, nr_unpaired;
	const char *unknown_build, *failed_build;
};

const struct pl_python_tally *pl_unwinder_python_tally(const struct pl_unwinder *unwinder);

/* Writes a sentence on why stacks lack Python's frames. False if they do not. */
bool pl_explain_missing_python(const struct pl_unwinder *unwinder, char *text, size_t size);

/* Whether the thread was interrupted just as it came back from a system call. */
bool pl_unwinder_is_after_system_call(const struct pl_unwinder *unwinder, uint32_t node);

/* A part of a thread's stack, copied from outside. */
struct pl_stack_copy {
	const char *bytes;
	uint64_t start, size;
	uint32_t sampled_node; /* the stack of a recent sample of the thread, or 0 */
	pid_t tid;	       /* 0 to do without Python's frames */
};

struct pl_found_call {
	uint32_t caller;  /* the node of the call that leads to the kernel; 0 if none was found */
	uint32_t node;	  /* the same, with the function that it calls, if that is known */
	uint64_t address; /* where on the stack it lies */
	bool is_in_vdso;  /* It goes through the vDSO, and so most likely reads a clock. */
};

/*
 * Finds the stack of the system call that the thread is in. What it finds may also be what is left
 * of a call that has returned, which only the thread's samples can rule out.
 */
struct pl_found_call pl_find_system_call(struct pl_unwinder *unwinder, pid_t pid,
					 const struct pl_stack_copy *copy);

/* The same for sched_yield() alone. Gives the node, or 0. */
uint32_t pl_find_yield(struct pl_unwinder *unwinder, pid_t pid, const struct pl_stack_copy *copy);

/*
 * Unwinds a thread that is blocked, from the few registers that /proc shows; the others are 0. The
 * copy starts at the stack pointer.
 */
uint32_t pl_unwind_blocked(struct pl_unwinder *unwinder, pid_t pid,
			   const struct pl_registers *registers, const struct pl_stack_copy *copy);

/*
 * Finds the frames in a part of a stack that is known to be in use, with no registers at all. The
 * innermost is PL_SITE_UNKNOWN. Gives 0 if there are none.
 */
uint32_t pl_unwind_outer_frames(struct pl_unwinder *unwinder, pid_t pid,
				const struct pl_stack_copy *copy);

/* Sites and nodes, for another thread to name. Both are numbered from 1 in their order. */
struct pl_trie {
	PL_VEC(struct pl_trie_site) sites;
	PL_VEC(struct pl_stack_node) nodes;
};

static inline void pl_trie_free(struct pl_trie *trie)
{
	pl_vec_free(&trie->sites);
	pl_vec_free(&trie->nodes);
}

/* Appends those that have come since the last call. */
int pl_unwinder_take_news(struct pl_unwinder *unwinder, struct pl_trie *news);

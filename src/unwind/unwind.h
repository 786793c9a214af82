/*
 * The one unwinder. Both samplers hand it registers and a copy of the stack, in order of time with
 * the changes to each process's address space. It keeps each distinct stack once, and names the
 * frames at the end. What a function cannot do for lack of memory shows in pl_unwinder_store().
 */
#pragma once

#include <sys/types.h>

#include "base/arch.h"
#include "profile/profile.h"

struct pl_unwinder;

/* With `polls`, an address in no known mapping has /proc/PID/maps read again, at a bounded rate. */
int pl_unwinder_create(struct pl_unwinder **unwinder, bool polls);
void pl_unwinder_destroy(struct pl_unwinder *unwinder);

/* An executable mapping, which replaces what it overlaps. */
struct pl_mapping {
	uint64_t start, size, offset;
	uint64_t inode;	  /* 0 if anonymous */
	const char *path; /* as the kernel gives it, such as "[vdso]" or "//anon" */
};

void pl_unwinder_map(struct pl_unwinder *unwinder, pid_t pid, const struct pl_mapping *mapping);

/* The same from lines in the format of /proc/PID/maps, which may be anything; and from that file.
 */
void pl_unwinder_add_maps(struct pl_unwinder *unwinder, pid_t pid, const char *text, size_t size);
void pl_unwinder_read_maps(struct pl_unwinder *unwinder, pid_t pid);

void pl_unwinder_fork(struct pl_unwinder *unwinder, pid_t parent, pid_t child);

/* Forgets the process's mappings, as at an exec or its end. */
void pl_unwinder_forget(struct pl_unwinder *unwinder, pid_t pid);

struct pl_capture {
	const struct pl_registers *registers; /* of user mode; NULL if there are none */
	const void *stack; /* from the stack pointer up, not aligned, not trusted */
	size_t size;
	bool leaf_only; /* only the PC is known, and no caller is missed */
	bool in_kernel; /* the stack then ends in the frame PL_KERNEL_FUNCTION */
};

/*
 * Gives a key for the stack; 0 if there is no memory. `*whole` says whether it reached the thread's
 * outermost frame. If not, the stack starts with the frame PL_CUT_FUNCTION.
 */
uint32_t pl_unwind(struct pl_unwinder *unwinder, pid_t pid, const struct pl_capture *capture,
		   bool *whole);

/* Names all frames, and adds the modules, functions, frames and stacks to the profile. */
int pl_unwinder_store(struct pl_unwinder *unwinder, struct pl_profile *profile);

/* After that: the id in the profile of the stack with this key. */
uint64_t pl_unwinder_stack_id(const struct pl_unwinder *unwinder, uint32_t key);

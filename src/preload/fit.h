/*
 * Whether a program can load an agent. A preloaded library that needs a newer libc than the
 * program's, or another one, keeps the program from starting.
 *
 * This allocates nothing, so it may run after vfork().
 */
#pragma once

enum pl_fit {
	PL_FITS,	  /* or cannot be read */
	PL_IS_STATIC,	  /* It ignores LD_PRELOAD, and may pass it on. */
	PL_OTHER_MACHINE, /* such as a 32-bit program */
	PL_OTHER_LIBC,	  /* musl, or a glibc that is too old */
};

/* What a program's file and its loader say about it. */
struct pl_program_kind {
	enum pl_fit fit; /* PL_OTHER_LIBC stands for any loader but the caller's own. */
	int glibc_minor; /* N, if that other loader is known to be of glibc 2.N; or else 0 */
};

/*
 * A script has the kind of its interpreter. `root` is a descriptor of the root folder in which the
 * program's loader is sought, or AT_FDCWD for the caller's own.
 */
struct pl_program_kind pl_read_program_kind(int root, const char *program);

enum pl_fit pl_judge_fit(struct pl_program_kind kind, const char *agent);

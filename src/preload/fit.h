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

/*
 * A script is judged by its interpreter. `root` is a descriptor of the root folder in which the
 * program's loader is sought, or AT_FDCWD for the caller's own.
 */
enum pl_fit pl_judge_fit(int root, const char *program, const char *agent);

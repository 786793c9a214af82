/*
 * The root folders of containers, held open. Debug files are sought long after a short process has
 * ended, when its /proc/PID/root is gone, and with it the container's mounts.
 */
#pragma once

#include <sys/types.h>

#include "base/util.h"

#define PL_MOST_ROOTS 16

/* All zeros is an empty set. */
struct pl_roots {
	size_t count;
	struct pl_root {
		uint64_t mounts, device, inode;
		int mounts_fd, fd;
		char path[32];
	} items[PL_MOST_ROOTS];
};

/* Gives a path to the process's root that lasts as the set does. NULL if it shares our mounts. */
const char *pl_roots_pin(struct pl_roots *roots, pid_t pid);

void pl_roots_free(struct pl_roots *roots);

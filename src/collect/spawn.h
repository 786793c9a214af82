/* Starting the command so that it finds what it would find without us. */
#pragma once

#include <signal.h>
#include <sys/resource.h>

#include "collect/run.h"

/* What we were started with, and change for ourselves. */
struct pl_spawner {
	sigset_t mask;
	struct sigaction on_child;
	struct rlimit descriptors;
	uint64_t on_setxid[4]; /* as the kernel has it */
};

/* Comes before any signal is blocked. It raises our limit on descriptors. */
void pl_spawner_init(struct pl_spawner *spawner);
void pl_spawner_undo(const struct pl_spawner *spawner);

/*
 * Sets run->child, and calls `follow` while that process waits before its exec. If the command
 * cannot be run, `*status` is the shell's status for that.
 */
int pl_spawn(const struct pl_spawner *spawner, struct pl_run *run, int (*follow)(void *data),
	     void *data, int *status);

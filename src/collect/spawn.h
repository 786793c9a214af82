/* Starting the command so that it finds what it would find without us, and relaying its signals. */
#pragma once

#include <signal.h>
#include <sys/resource.h>

#include "collect/run.h"

struct pl_spawner {
	int signal_fd;
	/* What we were started with, and have changed for ourselves. */
	sigset_t mask;
	struct sigaction on_child;
	struct rlimit descriptors;
	uint64_t on_setxid[4]; /* as the kernel has it */
};

/* Blocks the signals, which then arrive on `signal_fd`, and raises our limit on descriptors. */
int pl_spawner_init(struct pl_spawner *spawner);

/* Sets run->child. If the command cannot be run, `*status` is the shell's status for that. */
int pl_spawn(const struct pl_spawner *spawner, struct pl_run *run, int *status);

/* Passes the pending signals on to `child`, if any. True if one of them asks us to stop. */
bool pl_relay_signals(const struct pl_spawner *spawner, pid_t child);

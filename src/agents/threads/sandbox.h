/*
 * A program may put itself under a seccomp filter that kills it for a system call that only the
 * agent makes. So the agent reads each filter as it is installed, and does without what that
 * forbids.
 */
#pragma once

#include "base/util.h"
#include "channel/layout.h"

/* Finds out about the filters that have come through the exec. `channel` may be NULL. */
void pl_sandbox_attach(struct pl_channel_header *channel);

/* The rest is async-signal-safe. */

extern struct pl_sandbox {
	uint32_t forbidden; /* as enum pl_agent_need */
	uint32_t nr_inside; /* how many blocks are using their leave */
} pl_sandbox PL_HIDDEN;

/* libc's syscall(), which the agent's own hides. */
extern long (*pl_next_syscall)(long number, ...) PL_HIDDEN;

static inline void pl_sandbox_after_fork(void)
{
	pl_sandbox.nr_inside = 0;
}

static inline bool pl_sandbox_enter(uint32_t needs)
{
	__atomic_fetch_add(&pl_sandbox.nr_inside, 1, __ATOMIC_SEQ_CST);
	return !(__atomic_load_n(&pl_sandbox.forbidden, __ATOMIC_SEQ_CST) & needs);
}

static inline void pl_sandbox_leave(const bool *unused)
{
	__atomic_fetch_sub(&pl_sandbox.nr_inside, 1, __ATOMIC_RELEASE);
}

/*
 * Declares `has_leave`. A new filter waits for the end of the block, since it may bind all threads.
 */
#define PL_WITH_LEAVE_FOR(needs) \
	pl_cleanup(pl_sandbox_leave) const bool has_leave = pl_sandbox_enter(needs)

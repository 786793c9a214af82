/* The stacks that launch GPU work. Each goes to the collector once, and is then known by its id. */
#pragma once

#include "channel/dispatches.h"

/* A site with no stack, for what is not work of a device. */
struct pl_launch_site pl_bare_site(void);

/*
 * Gives the site the calling thread's stack, if the collector wants it. Where new stacks come too
 * fast, some sites get none.
 */
void pl_take_launch_stack(struct pl_launch_site *site);

/* For a launch with no stack: if it is of a rare kernel, and still under way, takes one anyway. */
void pl_make_up_launch_stack(struct pl_dispatch *launch);

/* These two are for the threads agent. */

/* Says that a seccomp filter may forbid this process some enum pl_agent_need. */
void pl_gpu_do_without(uint32_t needs);

void pl_gpu_after_dlclose(void);

/* The collector's end of channel/launch_stacks.h: it unwinds the stacks that launch GPU work. */
#pragma once

#include "collect/feeds/samples/sampling.h"

/* Asks the program for them. It sets `sampling->launch_stacks`, unless there is no channel. */
int pl_start_launch_stacks(struct pl_sampling *sampling);

/* Each of these takes NULL too. */

/* Takes those up to a time. It has to come before any later change to an address space. */
int pl_launch_stacks_catch_up(struct pl_launch_reader *reader, uint64_t until_ns);

/* The same at the end of a round. */
int pl_launch_stacks_drain(struct pl_launch_reader *reader, uint64_t until_ns);

void pl_launch_stacks_destroy(struct pl_launch_reader *reader);

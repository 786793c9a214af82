/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Answers counter sets that are of other threads, in any process of the run, from the channel. */
#pragma once

#include "exact/tool.h"

/* Whether the thread is under this run's tool. If it is, all processes are asked for the counters.
 */
Bool follow_others(struct pl_exact_others *others, const char *channel_address);

/* False if the channel cannot be read. */
Bool read_others(struct pl_exact_sum *sum);

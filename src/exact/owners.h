/* SPDX-License-Identifier: GPL-2.0-or-later */
/* An owner is a thread in a region. 'record' keeps its counts apart for each. */
#pragma once

#include "exact/tool.h"

struct owner {
	uint64_t key;
	const struct pl_exact_thread *thread;
	uint64_t region; /* as in its record */
};

struct owner owner_for(const struct pl_exact_thread *thread, uint64_t region);

/* Gives the id of its record. */
uint32_t record_owner(const struct owner *owner);

/* In a forked child: forgets all ids, since those records are the parent's. */
void forget_owners(void);

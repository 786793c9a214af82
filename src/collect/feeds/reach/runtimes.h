/* Which processes have loaded a GPU runtime, and in which of them its agent has started. */
#pragma once

#include "base/map.h"
#include "channel/sightings.h"
#include "collect/feeds/reach/causes.h"

/* All zeros is none. */
typedef PL_MAP(struct pl_runtime_user {
	uint64_t key; /* the id of the process */
	const struct pl_process *process;
	uint8_t states[PL_NR_BACKENDS];
	uint8_t causes[PL_NR_BACKENDS]; /* what the last look has found in the agent's way */
}) pl_runtime_users;

/* Takes in a look at a process, of which `maps` has just been read. */
int pl_look_for_runtimes(pl_runtime_users *users, const struct pl_process *process,
			 const char *maps);

/* Takes in what the processes have told, and has the report name those that lack their agent. */
int pl_note_runtimes_without_agent(pl_runtime_users *users, struct pl_run *run);

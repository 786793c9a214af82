/* Why a process lacks an agent, as seen from outside, and how the report says so. */
#pragma once

#include "collect/run.h"

enum pl_reach_cause {
	PL_REACHED,
	PL_REACH_STATIC,
	PL_REACH_OTHER_MACHINE,
	PL_REACH_OTHER_LIBC,
	PL_REACH_NO_VARIABLE,
	PL_REACH_NO_FILE,
	PL_REACH_REFUSED,
	PL_REACH_NO_CHANNEL,
	PL_REACH_SKIPPED,   /* A runtime was used, and has not started its agent. */
	PL_REACH_UNSTARTED, /* The same, or else the runtime was only loaded. */
	PL_NR_REACH_CAUSES
};

/* Something that the command sends into each process. */
struct pl_envoy {
	const char *agent;    /* NULL for the channel */
	const char *variable; /* that brings it in */
	const char *brings;   /* what is missing without it; NULL for the threads agent */
	const char *runtime;  /* that calls for a GPU's agent */
};

/* The processes that lack one envoy for one cause. */
struct pl_reach_gap {
	uint64_t count;
	pid_t pid; /* of the first process */
	char command[PL_COMM_SIZE];
};

/* Gives PL_REACHED if the process maps the agent, or if nothing keeps a runtime from loading it. */
enum pl_reach_cause pl_find_reach_cause(pid_t pid, const struct pl_envoy *envoy, const char *maps);

void pl_add_to_reach_gap(struct pl_reach_gap *gap, pid_t pid, const char *command);

/* Says nothing of the gaps that are empty. */
void pl_note_reach_gaps(struct pl_run *run, const struct pl_envoy *envoy,
			const struct pl_reach_gap gaps[PL_NR_REACH_CAUSES]);

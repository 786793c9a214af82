/*
 * Finds the channels of the processes that we have attached to. Each has made its own, since it
 * knew of no collector.
 */
#pragma once

#include "collect/run.h"

struct pl_found_channel {
	struct pl_channel_reader channel;
	struct pl_region_index index;
	const struct pl_process *process;
	bool is_older; /* It has records from before the run. */
};

/* All zeros is a search that has found nothing. */
struct pl_channel_search {
	PL_VEC(struct pl_found_channel *) found;
	/* By the id of a process, less 1. */
	PL_VEC(struct pl_searched_process {
		bool was_seen, was_refused;
		struct pl_found_channel *latest;
		size_t found_after_execs; /* 1 more than the execs before its channel; 0 if none */
	})
	processes;
	uint64_t next_ns;
};

/* Looks at the live processes, if it is time to, and adds to `found`. */
int pl_search_channels(struct pl_channel_search *search, struct pl_run *run);

/* The regions of the program that a process runs now. NULL if none have been found. */
struct pl_region_index *pl_found_index(const struct pl_channel_search *search,
				       const struct pl_process *process);

/* Notes the processes that may have had regions, and ended before a look. */
void pl_note_unsearched(const struct pl_channel_search *search, struct pl_run *run);

void pl_channel_search_free(struct pl_channel_search *search);

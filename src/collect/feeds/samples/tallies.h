/* Samples of one kind, running or waiting, summed up for each row and over time. */
#pragma once

#include "collect/feeds/samples/stack_rows.h"
#include "collect/feeds/samples/store.h"
#include "collect/feeds/samples/timeline.h"

struct pl_tallies {
	bool of_waits;
	/* Each is a row of the table `sample` or `wait`, with its id. */
	PL_MAP(struct pl_tally {
		struct {
			uint32_t task_id, node, region_id, reason;
		} key;
		bool has_changed;
		uint32_t last_stay; /* the id of its latest, or 0 */
		uint64_t count, weight;
	})
	rows;
	struct pl_timeline timeline;
	/*
	 * Waits that are too long to be cut into slices. An idle thread has one for its whole life.
	 */
	PL_VEC(struct pl_stay {
		pl_long_wait_row row;
		bool has_changed;
	})
	stays;
};

static inline struct pl_tallies pl_tallies_for(bool of_waits)
{
	return (struct pl_tallies){ of_waits,
				    .timeline = pl_timeline_for(of_waits ? PL_TABLE_wait_time :
									   PL_TABLE_sample_time,
								PL_MOST_CELLS / (1 + of_waits)) };
}

void pl_tallies_free(struct pl_tallies *tallies);

int pl_tallies_add(struct pl_tallies *tallies, const struct pl_sample *sample);

/* Writes the rows that have changed, once their stacks have been written. */
int pl_tallies_write(struct pl_tallies *tallies, const struct pl_stack_rows *stacks,
		     struct pl_profile *profile);

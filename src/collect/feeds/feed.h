/*
 * A feed brings one kind of data from the program into the profile. The collector calls each in the
 * order of this list, and knows nothing else about them.
 */
#pragma once

#include "collect/run.h"

/* The start of each feed's own struct. */
struct pl_feed {
	struct pl_run *run;
};

/* Each function may be NULL. */
struct pl_feed_kind {
	size_t size; /* of its struct, which is all zeros at first but for `run` */
	/* Comes before the follower and the program start. */
	int (*prepare)(struct pl_feed *feed);
	/* Takes in what has happened up to a time, by which the tree knows all threads. */
	int (*drain)(struct pl_feed *feed, uint64_t until_ns);
	/* Gives the writer all that has changed since the last checkpoint, and its notes anew. */
	int (*checkpoint)(struct pl_feed *feed);
	/* Comes after the last checkpoint, to say what has been lost for good. */
	int (*finish)(struct pl_feed *feed);
	/* Comes also if `prepare` has failed or never ran. The writer has ended by then. */
	void (*destroy)(struct pl_feed *feed);
};

/* Exact counts and waits go before the samples, since they add some. Any feed may add tasks. */
extern const struct pl_feed_kind pl_door_feed, pl_reach_feed, pl_exact_feed, pl_gpu_feed,
	pl_waits_feed, pl_samples_feed, pl_regions_feed, pl_tasks_feed, pl_metrics_feed;

/* The samples of a run, summed up. These functions give orders, and the writer's thread works. */
#pragma once

#include "inspect/schedule.h"
#include "profile/writer.h"
#include "unwind/unwind.h"

/* What every sampler delivers. */
struct pl_sample {
	uint64_t time_ns; /* since the start of the run */
	uint32_t task_id;
	uint32_t region_id;
	uint32_t node;	 /* of its stack, in the unwinder's trie */
	uint64_t count;	 /* how many samples it stands for */
	uint64_t weight; /* how much of the event they stand for */

	/* These two are for a wait. Its weight is wall time, spread evenly from `time_ns` on. */
	enum pl_reason reason;
	uint64_t length_ns;
};

/* A stack that has launched GPU work: its id in the channel, and its node. */
struct pl_launch_stack {
	uint32_t id, node;
};

/* The row of a launch or a copy, but for its stack_id. Its texts have to be literals. */
struct pl_launch_row {
	uint32_t stack; /* the id in the channel */
	bool is_copy;
	union {
		pl_dispatch_row dispatch;
		pl_copy_row copy;
	};
};

struct pl_sample_store;

/* NULL if there is no memory. Destroy it after the writer, and before the unwinder. */
struct pl_sample_store *pl_sample_store_create(void);
void pl_sample_store_destroy(struct pl_sample_store *store);

/* `news` is what the unwinder's trie has gained since the last call. */
void pl_sample_store_add(struct pl_sample_store *store, struct pl_writer *writer,
			 const struct pl_trie *news, const struct pl_sample *samples, size_t count);

/* The store has to have their nodes by now. */
void pl_sample_store_add_launch_stacks(struct pl_sample_store *store, struct pl_writer *writer,
				       const struct pl_launch_stack *stacks, size_t count);

/* Puts the row. Its stack may be added later. */
void pl_sample_store_put_launch(struct pl_sample_store *store, struct pl_writer *writer,
				const struct pl_launch_row *launch);

/*
 * Writes the rows that have changed. It completes `sampling`, whose texts have to last. The times
 * of samples before `needed_from_ns` are dropped.
 */
void pl_sample_store_write(struct pl_sample_store *store, struct pl_writer *writer,
			   struct pl_sampling_record sampling, bool is_last,
			   uint64_t needed_from_ns);

/* Gives the text that follows the number of stacks that are cut, from the next write on. */
void pl_sample_store_explain_cuts(struct pl_sample_store *store, struct pl_writer *writer,
				  const char *causes);

/* --per: the rows of a view for the whole run, or for each rank, process or thread. */
#pragma once

#include "views/table.h"

/* Threads have the same one if they are summed up together. It is never 0. */
static inline uint64_t pl_group_of(enum pl_grouping per, uint64_t thread_id,
				   const struct pl_thread_label *thread)
{
	return per == PL_PER_THREAD  ? thread_id :
	       per == PL_PER_PROCESS ? thread->process_id :
	       per == PL_PER_RANK    ? thread->rank + 2 :
				       1;
}

static inline uint64_t pl_group_of_sample(enum pl_grouping per, const struct pl_samples *samples,
					  const struct pl_sample_record *sample)
{
	return pl_group_of(per, sample->thread_id, &samples->threads.items[sample->thread_id - 1]);
}

/* The columns that say whose a row is: the ids, and with `named` the command's or thread's name. */
void pl_owner_columns(struct pl_table *table, bool named);
void pl_owner_cells(struct pl_table *table, const struct pl_thread_label *thread, bool named);

/* The rows of a group stand together, unless a limit is to keep the busiest of all. */
static inline bool pl_keeps_groups_together(const struct pl_table *table)
{
	return !table->outlet->limit;
}

/* The columns that a table has only if the profile is merged from several ranks. */
#pragma once

#include "views/table.h"

static inline bool pl_has_ranks(const struct pl_table *table)
{
	return table->overview->nr_ranks > 1;
}

/* These add `rank` and `host`, for a row that belongs to one process. */
void pl_rank_columns(struct pl_table *table);
void pl_rank_cells(struct pl_table *table, uint64_t rank, const char *host);

/* These show how the time in the column `name` is spread over the ranks that a row sums. */
void pl_spread_columns(struct pl_table *table, const char *name);
void pl_spread_cells(struct pl_table *table, const struct pl_spread *spread,
		     enum perfloom_quality quality);

/* The columns that a table has only if the profile is merged from several ranks. */
#pragma once

#include "views/table.h"

static inline bool pl_has_ranks(const struct pl_table *table)
{
	return table->overview->nr_ranks > 1;
}

/* For rows of one process: `rank` and `host`. */
void pl_rank_columns(struct pl_table *table);
void pl_rank_cells(struct pl_table *table, uint64_t rank, const char *host);

/* For rows summed over ranks: how the time in the column `name` is spread over them. */
void pl_spread_columns(struct pl_table *table, const char *name);
void pl_spread_cells(struct pl_table *table, const struct pl_spread *spread,
		     enum perfloom_quality quality);

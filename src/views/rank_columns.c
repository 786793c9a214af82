#include "views/rank_columns.h"

void pl_rank_columns(struct pl_table *table)
{
	static const struct pl_column columns[] = { { "rank", PL_ID }, { "host", PL_TEXT } };

	if (pl_has_ranks(table))
		pl_table_columns(table, columns, ARRAY_SIZE(columns));
}

void pl_rank_cells(struct pl_table *table, uint64_t rank, const char *host)
{
	if (!pl_has_ranks(table))
		return;
	pl_table_number(table, rank);
	pl_table_text(table, host);
}

void pl_spread_columns(struct pl_table *table, const char *name)
{
	if (!pl_has_ranks(table))
		return;

	const struct pl_column columns[] = {
		{ "ranks", PL_ID },
		{ pl_table_keep(table, "rank_min_%s", name), PL_TIME, PL_FOR_ALL, "rank min",
		  .of_ranks = true },
		{ pl_table_keep(table, "rank_mean_%s", name), PL_TIME, PL_FOR_ALL, "mean",
		  .of_ranks = true },
		{ pl_table_keep(table, "rank_max_%s", name), PL_TIME, PL_FOR_ALL, "max",
		  .of_ranks = true },
		{ "slowest_rank", PL_ID, PL_FOR_ALL, "slowest", .of_ranks = true },
	};

	pl_table_columns(table, columns, ARRAY_SIZE(columns));
}

void pl_spread_cells(struct pl_table *table, const struct pl_spread *spread,
		     enum perfloom_quality quality)
{
	bool any = spread->nr_ranks;
	const uint64_t times[] = { spread->min_ns, any ? spread->total_ns / spread->nr_ranks : 0,
				   spread->max_ns };

	if (!pl_has_ranks(table))
		return;
	pl_table_number(table, spread->nr_ranks);
	for (size_t i = 0; i < ARRAY_SIZE(times); i++)
		pl_table_figure(table,
				any ? (struct pl_figure){ times[i], quality } : PL_NO_FIGURE);
	pl_table_number(table, any ? spread->slowest_rank : PERFLOOM_UNKNOWN);
}

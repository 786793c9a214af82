#include "views/groups.h"

#include "views/rank_columns.h"

void pl_owner_columns(struct pl_table *table, bool named)
{
	enum pl_grouping per = table->query->per;

	if (per != PL_PER_RUN)
		pl_rank_columns(table);
	if (per >= PL_PER_PROCESS)
		pl_table_column(table, (struct pl_column){ "pid", PL_ID });
	if (per == PL_PER_THREAD)
		pl_table_column(table, (struct pl_column){ "tid", PL_ID });
	if (named && per >= PL_PER_PROCESS)
		pl_table_column(
			table,
			(struct pl_column){ per == PL_PER_THREAD ? "name" : "command", PL_TEXT });
}

void pl_owner_cells(struct pl_table *table, const struct pl_thread_label *thread, bool named)
{
	enum pl_grouping per = table->query->per;

	if (per != PL_PER_RUN)
		pl_rank_cells(table, thread->rank, thread->host);
	if (per >= PL_PER_PROCESS)
		pl_table_number(table, thread->pid);
	if (per == PL_PER_THREAD)
		pl_table_number(table, thread->tid);
	if (named && per >= PL_PER_PROCESS)
		pl_table_text(table, per == PL_PER_THREAD ? thread->name : thread->command);
}

/* The view by copy, which has a row for each copy or fill of a GPU's memory. */
#include <math.h>

#include "profile/dispatches.h"
#include "views/rank_columns.h"
#include "views/view.h"

static int put_copy_row(const struct pl_copy_record *copy, void *data)
{
	struct pl_table *table = data;
	uint64_t rate = copy->bytes_per_second;

	pl_rank_cells(table, copy->thread.rank, copy->thread.host);
	pl_table_number(table, copy->thread.pid);
	pl_table_number(table, copy->thread.tid);
	pl_table_text(table, copy->direction);
	pl_table_number(table, copy->bytes);
	pl_table_text(table, *copy->status ? copy->status : NULL);
	pl_table_real(table, copy->error ? (double)copy->error : NAN);
	pl_table_text(table, copy->backend);
	pl_table_text(table, *copy->device ? copy->device : NULL);
	pl_table_number(table, copy->queue);
	pl_table_text(table, copy->region);
	pl_table_number(table, copy->launch_ns);
	pl_table_number(table, copy->start_ns);
	pl_table_number(table, copy->end_ns);
	pl_table_duration(table, copy->launch_ns, copy->start_ns);
	pl_table_duration(table, copy->start_ns, copy->end_ns);
	pl_table_number(table, rate);
	pl_table_number(table, rate == PERFLOOM_UNKNOWN ? rate : (rate + 500000) / 1000000);
	pl_link_cells(table, (struct pl_row_links){ copy->thread.process_id, copy->thread_id,
						    copy->region_id, copy->device_id });
	return pl_table_end_row(table);
}

static int fill_copies(struct pl_profile *profile, struct pl_table *table)
{
	static const struct pl_column columns[] = {
		{ "pid", PL_ID },
		{ "tid", PL_ID },
		{ "direction", PL_TEXT },
		{ "bytes", PL_COUNT },
		{ "status", PL_TEXT },
		{ "error", PL_ID, .optional = true },
		{ "backend", PL_TEXT, PL_FOR_PROGRAMS },
		{ "device", PL_TEXT, PL_FOR_PROGRAMS },
		{ "queue", PL_ID },
		{ "region", PL_TEXT },
		{ "launch_ns", PL_TIME, PL_FOR_PROGRAMS },
		{ "start_ns", PL_TIME, PL_FOR_ALL, "start" },
		{ "end_ns", PL_TIME, PL_FOR_PROGRAMS },
		{ "queue_delay_ns", PL_TIME, PL_FOR_ALL, "delay" },
		{ "duration_ns", PL_TIME, PL_FOR_ALL, "duration" },
		{ "bytes_per_second", PL_COUNT, PL_FOR_PROGRAMS },
		{ "rate", PL_COUNT, PL_FOR_PEOPLE, "MB/s" },
	};

	pl_rank_columns(table);
	pl_table_columns(table, columns, ARRAY_SIZE(columns));
	pl_link_columns(table);
	return pl_profile_each_copy(profile, pl_table_order(table), put_copy_row, table);
}

const struct pl_view pl_copy_view = {
	"copy",
	fill_copies,
	.knows_time = true,
	.how_to_get = "Copies and fills on OpenCL, CUDA and HIP are recorded with no option.",
};

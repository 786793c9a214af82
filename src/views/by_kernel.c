/* The views of GPU work: by kernel, and by dispatch, which has a row for each launch. */
#include <math.h>

#include "profile/dispatches.h"
#include "views/rank_columns.h"
#include "views/view.h"
#include "views/window.h"

#define HOW_TO_GET "Launches on OpenCL, CUDA and HIP are recorded with no option."

static int put_kernel_row(const struct pl_kernel_record *kernel, void *data)
{
	struct pl_table *table = data;
	enum perfloom_quality of_sums = pl_quality_of_sums(
		table->overview, kernel->untimed ? PERFLOOM_PARTIAL : PERFLOOM_MEASURED);

	pl_table_text(table, kernel->name);
	pl_table_sum(table, pl_measured(kernel->calls));
	pl_table_figure(table, (struct pl_figure){ kernel->total_ns, of_sums });
	pl_table_number(table, kernel->mean_ns);
	pl_table_number(table, kernel->min_ns);
	pl_table_number(table, kernel->max_ns);
	pl_table_sum(table, kernel->work_items);
	pl_table_sum(table, kernel->work_groups);
	pl_table_number(table, kernel->failed);
	pl_table_number(table, kernel->untimed);
	pl_spread_cells(table, &kernel->spread, of_sums);
	return pl_table_end_row(table);
}

static int fill_kernels(struct pl_profile *profile, struct pl_table *table)
{
	static const struct pl_column columns[] = {
		{ "kernel", PL_TEXT },
		{ "calls", PL_COUNT },
		{ "total_ns", PL_TIME, PL_FOR_ALL, "total" },
		{ "mean_ns", PL_TIME, PL_FOR_ALL, "mean" },
		{ "min_ns", PL_TIME, PL_FOR_ALL, "min" },
		{ "max_ns", PL_TIME, PL_FOR_ALL, "max" },
		{ "work_items", PL_COUNT },
		{ "work_groups", PL_COUNT },
		{ "failed", PL_COUNT, .optional = true },
		{ "untimed", PL_COUNT, .optional = true },
	};

	pl_table_columns(table, columns, ARRAY_SIZE(columns));
	pl_spread_columns(table, "total_ns");
	return pl_profile_each_kernel(profile, put_kernel_row, table);
}

static int put_dispatch_row(const struct pl_dispatch_record *d, void *data)
{
	struct pl_table *table = data;

	pl_rank_cells(table, d->thread.rank, d->thread.host);
	pl_table_number(table, d->thread.pid);
	pl_table_number(table, d->thread.tid);
	pl_table_text(table, d->kernel);
	pl_table_text(table, d->status);
	pl_table_real(table, d->error ? (double)d->error : NAN);
	pl_table_text(table, d->backend);
	pl_table_text(table, *d->device ? d->device : NULL);
	pl_table_number(table, d->queue);
	pl_table_text(table, d->region);
	pl_table_number(table, d->launch_ns);
	pl_table_number(table, d->start_ns);
	pl_table_number(table, d->end_ns);
	pl_table_duration(table, d->launch_ns, d->start_ns);
	pl_table_duration(table, d->start_ns, d->end_ns);
	for (int i = 0; i < 6; i++)
		pl_table_number(table, i < 3 ? d->grid[i] : d->group[i - 3]);
	pl_table_number(table, d->local_bytes);
	pl_table_number(table, d->work_items);
	pl_table_number(table, d->work_groups);
	for (size_t i = 0; i < table->overview->gpu_counters.count; i++)
		pl_table_real(table, d->counters[i]);
	pl_link_cells(table, (struct pl_row_links){ d->thread.process_id, d->thread_id,
						    d->region_id, d->device_id });
	return pl_table_end_row(table);
}

static int fill_dispatches(struct pl_profile *profile, struct pl_table *table)
{
	static const struct pl_column columns[] = {
		{ "pid", PL_ID },
		{ "tid", PL_ID },
		{ "kernel", PL_TEXT },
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
		{ "grid_x", PL_ID, PL_FOR_PROGRAMS },
		{ "grid_y", PL_ID, PL_FOR_PROGRAMS },
		{ "grid_z", PL_ID, PL_FOR_PROGRAMS },
		{ "group_x", PL_ID, PL_FOR_PROGRAMS },
		{ "group_y", PL_ID, PL_FOR_PROGRAMS },
		{ "group_z", PL_ID, PL_FOR_PROGRAMS },
		{ "local_bytes", PL_COUNT, PL_FOR_PROGRAMS },
		{ "work_items", PL_COUNT },
		{ "work_groups", PL_COUNT },
	};

	pl_rank_columns(table);
	pl_table_columns(table, columns, ARRAY_SIZE(columns));
	pl_vec_for_each(counter, &table->overview->gpu_counters)
		pl_table_column(table, (struct pl_column){ counter->name, PL_COUNT });
	pl_link_columns(table);
	return pl_profile_each_dispatch(profile, pl_table_order(table), put_dispatch_row, table);
}

const struct pl_view pl_kernel_view = {
	"kernel",
	fill_kernels,
	.knows_time = true,
	.how_to_get = HOW_TO_GET,
};
const struct pl_view pl_dispatch_view = {
	"dispatch",
	fill_dispatches,
	.knows_time = true,
	.how_to_get = HOW_TO_GET,
};

/*
 * docs/profile-format.md describes each column. A released format never changes: a new column goes
 * at the end of its table, and it and a new table say `since` which format they exist.
 */
#include "profile/schema.h"

/* clang-format off */
#define NAMED(column, member, kind, ...) \
	{ column, offsetof(ROW, member), sizeof(((ROW *)0)->member), PL_SQL_##kind, __VA_ARGS__ }
#define COLUMN(member, kind, ...) NAMED(#member, member, kind, __VA_ARGS__)
#define REQUIRED .required = true
#define IDENTIFIES .identifies = true
#define TO(table) .target = PL_TABLE_##table
#define COUNT_COLUMNS(owner)                                      \
	NAMED(#owner "_id", owner_id, REFERENCE, REQUIRED, TO(owner)), \
	COLUMN(event_id, REFERENCE, REQUIRED, TO(event)),         \
	NAMED("value", figure.value, NUMBER, REQUIRED),           \
	NAMED("quality", figure, QUALITY, REQUIRED)
#define SLICE_COLUMNS(owner)                                      \
	COLUMN(time_ns, TIME, REQUIRED),                          \
	NAMED(#owner "_id", owner_id, REFERENCE, REQUIRED, TO(owner)), \
	COLUMN(count, NUMBER, REQUIRED),                          \
	COLUMN(weight, NUMBER, REQUIRED)

#define ROW pl_run_row
static const struct pl_schema_column run_columns[] = {
	COLUMN(command, TEXT, REQUIRED),
	COLUMN(host, TEXT, REQUIRED),
	COLUMN(kernel, TEXT, REQUIRED),
	COLUMN(version, TEXT, REQUIRED),
	COLUMN(method, TEXT, REQUIRED),
	COLUMN(started_unix_ns, NUMBER, REQUIRED),
	COLUMN(wall_ns, NUMBER, REQUIRED),
	COLUMN(exit_code, NUMBER),
	COLUMN(signal, NUMBER),
	COLUMN(rank, NUMBER),
	COLUMN(finished, FLAG, .since = 2, .before = "1"),
	COLUMN(job, TEXT, .since = 2),
	COLUMN(job_size, NUMBER, .since = 2),
	COLUMN(model, TEXT, .since = 3),
};
#undef ROW

#define ROW pl_event_row
static const struct pl_schema_column event_columns[] = {
	COLUMN(id, ID),
	COLUMN(name, TEXT, REQUIRED, IDENTIFIES),
	COLUMN(unit, TEXT, REQUIRED),
	COLUMN(user_only, FLAG, REQUIRED),
	NAMED("total", total.value, NUMBER),
	NAMED("quality", total, QUALITY),
	COLUMN(of_cpus, FLAG, .since = 3),
};

static const struct pl_schema_column region_event_columns[] = {
	COLUMN(id, ID),
	COLUMN(name, TEXT, REQUIRED, IDENTIFIES),
	COLUMN(unit, TEXT, REQUIRED),
	COLUMN(user_only, FLAG, REQUIRED),
};
#undef ROW

#define ROW pl_metric_row
static const struct pl_schema_column metric_columns[] = {
	COLUMN(id, ID),
	COLUMN(name, TEXT, REQUIRED, IDENTIFIES),
	COLUMN(unit, TEXT, REQUIRED),
	COLUMN(formula, TEXT, REQUIRED),
};
#undef ROW

#define ROW pl_sampling_row
static const struct pl_schema_column sampling_columns[] = {
	COLUMN(event, TEXT, REQUIRED),
	COLUMN(unit, TEXT, REQUIRED),
	COLUMN(sampler, TEXT, REQUIRED),
	COLUMN(period, NONZERO),
	COLUMN(user_only, FLAG, REQUIRED),
	COLUMN(count, NUMBER, REQUIRED),
	COLUMN(cut, NUMBER, REQUIRED),
	COLUMN(slice_ns, NONZERO, .since = 2),
	COLUMN(thinned, FLAG, .since = 2),
	COLUMN(has_regions, FLAG, .since = 2, .before = "sampler = 'signal'"),
	COLUMN(has_waits, FLAG, .since = 2),
	COLUMN(has_callers, FLAG, .since = 3, .before = "sampler != 'exact'"),
};
#undef ROW

#define ROW pl_note_row
static const struct pl_schema_column note_columns[] = {
	COLUMN(topic, TEXT, REQUIRED),
	COLUMN(is_loss, FLAG, REQUIRED),
	COLUMN(count, NUMBER),
	COLUMN(text, TEXT, REQUIRED),
};
#undef ROW

#define ROW pl_process_row
static const struct pl_schema_column process_columns[] = {
	COLUMN(id, ID),
	COLUMN(pid, NUMBER, REQUIRED),
	COLUMN(ppid, NUMBER),
	NAMED("command", name, TEXT, REQUIRED),
	COLUMN(start_ns, TIME),
	COLUMN(end_ns, TIME),
	COLUMN(rank, NUMBER),
	COLUMN(host, TEXT),
	COLUMN(arguments, TEXT, .since = 3),
};

static const struct pl_schema_column thread_columns[] = {
	COLUMN(id, ID),
	COLUMN(process_id, REFERENCE, REQUIRED, TO(process)),
	COLUMN(tid, NUMBER, REQUIRED),
	COLUMN(name, TEXT, REQUIRED),
	COLUMN(start_ns, TIME),
	COLUMN(end_ns, TIME),
};
#undef ROW

#define ROW pl_process_count_row
static const struct pl_schema_column process_count_columns[] = { COUNT_COLUMNS(process) };
static const struct pl_schema_column thread_count_columns[] = { COUNT_COLUMNS(thread) };

static const struct pl_schema_column region_count_columns[] = {
	NAMED("use_id", owner_id, REFERENCE, REQUIRED, TO(region_use)),
	COLUMN(event_id, REFERENCE, REQUIRED, TO(region_event)),
	COLUMN(self, NUMBER),
	NAMED("value", figure.value, NUMBER, REQUIRED),
	NAMED("quality", figure, QUALITY, REQUIRED),
};

static const struct pl_schema_column sample_count_columns[] = {
	NAMED("sample_id", owner_id, REFERENCE, REQUIRED, TO(sample)),
	COLUMN(event_id, REFERENCE, REQUIRED, TO(event)),
	NAMED("value", figure.value, NUMBER, REQUIRED),
};
#undef ROW

#define ROW pl_region_row
static const struct pl_schema_column region_columns[] = {
	COLUMN(id, ID),
	COLUMN(parent_id, REFERENCE, IDENTIFIES, TO(region)),
	COLUMN(name, TEXT, REQUIRED, IDENTIFIES),
};
#undef ROW

#define ROW pl_region_use_row
static const struct pl_schema_column region_use_columns[] = {
	COLUMN(id, ID),
	COLUMN(region_id, REFERENCE, REQUIRED, TO(region)),
	COLUMN(thread_id, REFERENCE, REQUIRED, TO(thread)),
	NAMED("calls", sum.calls, NUMBER),
	NAMED("open", sum.open, NUMBER),
	NAMED("wall_ns", sum.wall_ns, NUMBER),
	NAMED("self_wall_ns", sum.self_wall_ns, NUMBER),
	NAMED("min_wall_ns", sum.min_wall_ns, NUMBER, .since = 2),
	NAMED("max_wall_ns", sum.max_wall_ns, NUMBER, .since = 2),
	NAMED("in_team", sum.in_team, FLAG, .since = 2),
};
#undef ROW

#define ROW pl_span_row
static const struct pl_schema_column span_columns[] = {
	COLUMN(thread_id, REFERENCE, REQUIRED, TO(thread)),
	COLUMN(region_id, REFERENCE, REQUIRED, TO(region)),
	COLUMN(start_ns, TIME),
	COLUMN(end_ns, TIME),
	NAMED("span_id", id, ID, .since = 2, .before = "x.rowid"),
};
#undef ROW

#define ROW pl_last_region_row
static const struct pl_schema_column last_region_columns[] = {
	COLUMN(thread_id, REFERENCE, REQUIRED, TO(thread)),
	COLUMN(region_id, REFERENCE, REQUIRED, TO(region)),
	COLUMN(open_ns, NUMBER),
	COLUMN(leaving, FLAG, REQUIRED),
	COLUMN(unrecorded, NUMBER),
};
#undef ROW

#define ROW pl_module_row
static const struct pl_schema_column module_columns[] = {
	COLUMN(id, ID),
	COLUMN(path, TEXT, REQUIRED, IDENTIFIES),
	COLUMN(build_id, TEXT, REQUIRED, IDENTIFIES),
};
#undef ROW

#define ROW pl_function_row
static const struct pl_schema_column function_columns[] = {
	COLUMN(id, ID),
	COLUMN(module_id, REFERENCE, IDENTIFIES, TO(module)),
	COLUMN(name, TEXT, REQUIRED, IDENTIFIES),
	COLUMN(file, TEXT, REQUIRED, IDENTIFIES),
	COLUMN(language, TEXT, IDENTIFIES, .since = 2),
};
#undef ROW

#define ROW pl_location_row
static const struct pl_schema_column location_columns[] = {
	COLUMN(id, ID),
	COLUMN(function_id, REFERENCE, REQUIRED, IDENTIFIES, TO(function)),
	COLUMN(line, NONZERO, IDENTIFIES),
	NAMED("file_offset", offset, NONZERO, IDENTIFIES),
	COLUMN(inlined, FLAG, REQUIRED, IDENTIFIES),
	NAMED("line_file", file, TEXT, IDENTIFIES, .since = 2),
	COLUMN(line_checksum, NONZERO, IDENTIFIES, .since = 2),
};
#undef ROW

#define ROW pl_source_row
static const struct pl_schema_column source_columns[] = {
	COLUMN(id, ID),
	COLUMN(path, TEXT, REQUIRED, IDENTIFIES),
	COLUMN(checksum, NUMBER, REQUIRED, IDENTIFIES),
	COLUMN(is_newer, FLAG, REQUIRED, IDENTIFIES),
};
#undef ROW

#define ROW pl_stack_row
static const struct pl_schema_column stack_columns[] = {
	COLUMN(id, ID),
	COLUMN(parent_id, REFERENCE, IDENTIFIES, TO(stack)),
	COLUMN(location_id, REFERENCE, REQUIRED, IDENTIFIES, TO(location)),
};
#undef ROW

#define ROW pl_sample_row
static const struct pl_schema_column sample_columns[] = {
	COLUMN(thread_id, REFERENCE, REQUIRED, TO(thread)),
	COLUMN(stack_id, REFERENCE, REQUIRED, TO(stack)),
	COLUMN(region_id, REFERENCE, TO(region)),
	COLUMN(count, NUMBER, REQUIRED),
	COLUMN(weight, NUMBER, REQUIRED),
	NAMED("sample_id", id, ID, .since = 2, .before = "x.rowid"),
};
#undef ROW

#define ROW pl_function_total_row
static const struct pl_schema_column function_total_columns[] = {
	COLUMN(id, ID),
	COLUMN(thread_id, REFERENCE, REQUIRED, TO(thread)),
	COLUMN(region_id, REFERENCE, TO(region)),
	COLUMN(function_id, REFERENCE, REQUIRED, TO(function)),
	COLUMN(event_id, REFERENCE, REQUIRED, TO(event)),
	COLUMN(value, NUMBER),
};
#undef ROW

#define ROW pl_wait_row
static const struct pl_schema_column wait_columns[] = {
	NAMED("wait_id", id, ID),
	COLUMN(thread_id, REFERENCE, REQUIRED, TO(thread)),
	COLUMN(stack_id, REFERENCE, REQUIRED, TO(stack)),
	COLUMN(region_id, REFERENCE, TO(region)),
	COLUMN(reason, TEXT),
	COLUMN(count, NUMBER, REQUIRED),
	COLUMN(weight, NUMBER, REQUIRED),
};
#undef ROW

#define ROW pl_long_wait_row
static const struct pl_schema_column long_wait_columns[] = {
	COLUMN(id, ID),
	COLUMN(wait_id, REFERENCE, REQUIRED, TO(wait)),
	COLUMN(start_ns, TIME, REQUIRED),
	COLUMN(end_ns, TIME, REQUIRED),
};
#undef ROW

#define ROW pl_sample_time_row
static const struct pl_schema_column sample_time_columns[] = { SLICE_COLUMNS(sample) };
static const struct pl_schema_column wait_time_columns[] = { SLICE_COLUMNS(wait) };
#undef ROW

#define ROW pl_kernel_row
static const struct pl_schema_column kernel_columns[] = {
	COLUMN(id, ID),
	COLUMN(name, TEXT, REQUIRED, IDENTIFIES),
	COLUMN(symbol, TEXT, REQUIRED, IDENTIFIES),
};
#undef ROW

#define ROW pl_device_row
static const struct pl_schema_column device_columns[] = {
	COLUMN(id, ID),
	COLUMN(backend, TEXT, REQUIRED, IDENTIFIES),
	COLUMN(name, TEXT, REQUIRED, IDENTIFIES),
	COLUMN(address, TEXT, IDENTIFIES, .since = 3),
	COLUMN(host, TEXT, IDENTIFIES, .since = 3, .before = "(SELECT host FROM run)"),
};
#undef ROW

#define ROW pl_gpu_counter_row
static const struct pl_schema_column gpu_counter_columns[] = {
	COLUMN(id, ID),
	COLUMN(name, TEXT, REQUIRED, IDENTIFIES),
};
#undef ROW

#define ROW pl_dispatch_row
static const struct pl_schema_column dispatch_columns[] = {
	COLUMN(id, ID),
	COLUMN(thread_id, REFERENCE, REQUIRED, TO(thread)),
	COLUMN(kernel_id, REFERENCE, TO(kernel)),
	COLUMN(device_id, REFERENCE, TO(device)),
	COLUMN(region_id, REFERENCE, TO(region)),
	COLUMN(queue, NUMBER),
	COLUMN(status, TEXT, REQUIRED),
	COLUMN(error, NONZERO),
	COLUMN(launch_ns, TIME),
	COLUMN(start_ns, TIME),
	COLUMN(end_ns, TIME),
	NAMED("grid_x", grid[0], NUMBER),
	NAMED("grid_y", grid[1], NUMBER),
	NAMED("grid_z", grid[2], NUMBER),
	NAMED("group_x", group[0], NUMBER),
	NAMED("group_y", group[1], NUMBER),
	NAMED("group_z", group[2], NUMBER),
	COLUMN(local_bytes, NUMBER),
	COLUMN(stack_id, REFERENCE, TO(stack), .since = 2),
	COLUMN(registers, NUMBER, .since = 3),
	COLUMN(accumulators, NUMBER, .since = 3),
	COLUMN(scalar_registers, NUMBER, .since = 3),
	COLUMN(scratch_bytes, NUMBER, .since = 3),
};
#undef ROW

#define ROW pl_dispatch_count_row
static const struct pl_schema_column dispatch_count_columns[] = {
	COLUMN(dispatch_id, REFERENCE, REQUIRED, TO(dispatch)),
	COLUMN(counter_id, REFERENCE, REQUIRED, TO(gpu_counter)),
	COLUMN(value, REAL, REQUIRED),
};
#undef ROW

#define ROW pl_copy_row
static const struct pl_schema_column copy_columns[] = {
	COLUMN(id, ID),
	COLUMN(thread_id, REFERENCE, REQUIRED, TO(thread)),
	COLUMN(device_id, REFERENCE, TO(device)),
	COLUMN(region_id, REFERENCE, TO(region)),
	COLUMN(stack_id, REFERENCE, TO(stack)),
	COLUMN(queue, NUMBER),
	COLUMN(direction, TEXT, REQUIRED),
	COLUMN(bytes, NUMBER),
	COLUMN(launch_ns, TIME),
	COLUMN(start_ns, TIME),
	COLUMN(end_ns, TIME),
	COLUMN(status, TEXT, .since = 3),
	COLUMN(error, NONZERO, .since = 3),
};
#undef ROW

#define ROW pl_gpu_wait_row
static const struct pl_schema_column gpu_wait_columns[] = {
	COLUMN(id, ID),
	COLUMN(thread_id, REFERENCE, REQUIRED, TO(thread)),
	COLUMN(region_id, REFERENCE, TO(region)),
	COLUMN(call, TEXT, REQUIRED),
	COLUMN(start_ns, TIME, REQUIRED),
	COLUMN(end_ns, TIME),
};
#undef ROW

#define ROW pl_gpu_pause_row
static const struct pl_schema_column gpu_pause_columns[] = {
	COLUMN(id, ID),
	COLUMN(thread_id, REFERENCE, REQUIRED, TO(thread)),
	COLUMN(start_ns, TIME, REQUIRED),
	COLUMN(end_ns, TIME),
};
#undef ROW

#define TABLE(table, ...)                                                             \
	[PL_TABLE_##table] = { #table, table##_columns, ARRAY_SIZE(table##_columns), \
			       sizeof(pl_##table##_row), __VA_ARGS__ }

const struct pl_schema_table pl_schema[PL_NR_TABLES] = {
	TABLE(run),
	TABLE(event),
	TABLE(metric, .since = 3),
	TABLE(sampling),
	TABLE(note),
	TABLE(process),
	TABLE(thread),
	TABLE(process_count, .keyed_by_pair = true),
	TABLE(thread_count, .keyed_by_pair = true),
	TABLE(region),
	TABLE(region_event),
	TABLE(region_use),
	TABLE(region_count, .keyed_by_pair = true),
	TABLE(span),
	TABLE(last_region),
	TABLE(module),
	TABLE(function),
	TABLE(location),
	TABLE(source, .since = 2),
	TABLE(stack),
	TABLE(sample),
	TABLE(sample_time, .keyed_by_pair = true, .since = 2),
	TABLE(sample_count, .keyed_by_pair = true, .since = 3),
	TABLE(function_total, .since = 3),
	TABLE(wait, .since = 2),
	TABLE(wait_time, .keyed_by_pair = true, .since = 2),
	TABLE(long_wait, .since = 2),
	TABLE(kernel),
	TABLE(device),
	TABLE(gpu_counter),
	TABLE(dispatch),
	TABLE(dispatch_count, .keyed_by_pair = true),
	TABLE(copy, .since = 2),
	TABLE(gpu_wait, .since = 3),
	TABLE(gpu_pause, .since = 3),
};
/* clang-format on */

const struct pl_schema_column *pl_id_column(const struct pl_schema_table *table)
{
	pl_for_each_column(column, table)
		if (column->type == PL_SQL_ID)
			return column;
	return NULL;
}

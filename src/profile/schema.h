/*
 * The shape of each table, stated once. The SQL that creates, writes and reads a table follows
 * from it, and so do the merging of profiles and the migration of older formats.
 */
#pragma once

#include "profile/records.h"

#define PL_APPLICATION_ID 0x504c4f4d /* "PLOM" */
#define PL_FORMAT_VERSION 3

/* Each table with the type of its rows. A table refers only to itself and to those before it. */
#define PL_FOR_EACH_TABLE(X)                        \
	X(run, pl_run_record)                       \
	X(event, pl_event_record)                   \
	X(metric, pl_metric_record)                 \
	X(sampling, pl_sampling_record)             \
	X(note, pl_note_record)                     \
	X(process, pl_task_record)                  \
	X(thread, pl_task_record)                   \
	X(process_count, pl_count_record)           \
	X(thread_count, pl_count_record)            \
	X(region, pl_region_record)                 \
	X(region_event, pl_event_record)            \
	X(region_use, pl_use_record)                \
	X(region_count, pl_count_record)            \
	X(span, pl_span_record)                     \
	X(last_region, pl_last_region_record)       \
	X(module, pl_module_record)                 \
	X(function, pl_function_record)             \
	X(location, pl_location_record)             \
	X(source, pl_source_record)                 \
	X(stack, pl_stack_record)                   \
	X(sample, pl_sample_record)                 \
	X(sample_time, pl_slice_record)             \
	X(sample_count, pl_count_record)            \
	X(function_total, pl_function_total_record) \
	X(wait, pl_sample_record)                   \
	X(wait_time, pl_slice_record)               \
	X(long_wait, pl_long_wait_record)           \
	X(kernel, pl_kernel_record)                 \
	X(device, pl_device_record)                 \
	X(gpu_counter, pl_gpu_counter_record)       \
	X(dispatch, pl_dispatch_record)             \
	X(dispatch_count, pl_dispatch_count_record) \
	X(copy, pl_copy_record)                     \
	X(gpu_wait, pl_gpu_wait_record)             \
	X(gpu_pause, pl_gpu_pause_record)

#define PL_TABLE_ID(table, type) PL_TABLE_##table,
enum pl_table_id {
	PL_FOR_EACH_TABLE(PL_TABLE_ID) PL_NR_TABLES
};

#define PL_ROW_TYPE(table, type) typedef struct type pl_##table##_row;
PL_FOR_EACH_TABLE(PL_ROW_TYPE)

/* Room for a row of any table. */
#define PL_ROW_MEMBER(table, type) struct type table;
union pl_row {
	PL_FOR_EACH_TABLE(PL_ROW_MEMBER)
};

/* The arguments for a function that takes a table and a row. The compiler checks that they fit. */
#define PL_ROW(table, ...) PL_TABLE_##table, ((const pl_##table##_row *){ __VA_ARGS__ })

enum pl_schema_type {
	PL_SQL_ID,
	PL_SQL_REFERENCE, /* the id of a row in the table `target` */
	PL_SQL_NUMBER,
	PL_SQL_TIME,	/* a number that counts from the start of the run */
	PL_SQL_NONZERO, /* a number for which 0 stands for NULL; it may be negative */
	PL_SQL_FLAG,
	PL_SQL_REAL,
	PL_SQL_TEXT,	/* Unless it is required, the empty text stands for NULL. */
	PL_SQL_QUALITY, /* of a struct pl_figure, whose value is in an earlier column */
};

struct pl_schema_column {
	const char *name;
	uint16_t offset; /* of its member in the record */
	uint8_t size;
	uint8_t type;
	bool required;
	bool identifies; /* In a merge, rows that agree in all such columns are one. */
	uint8_t target;
	uint8_t since;	    /* the format that brought it, if not the first */
	const char *before; /* SQL for its value in the formats before that; NULL if unknown */
};

struct pl_schema_table {
	const char *name;
	const struct pl_schema_column *columns;
	size_t nr_columns;
	size_t record_size;
	bool keyed_by_pair; /* Its first two columns are the primary key. */
	uint8_t since;	    /* the format that brought it, if not the first */
};

extern const struct pl_schema_table pl_schema[PL_NR_TABLES];

#define pl_for_each_column(column, table)                                \
	for (const struct pl_schema_column *(column) = (table)->columns; \
	     (column) < (table)->columns + (table)->nr_columns; (column)++)

/* NULL if the table has no ids. */
const struct pl_schema_column *pl_id_column(const struct pl_schema_table *table);

/* The member of a record that holds a column. */
static inline void *pl_member(const void *record, const struct pl_schema_column *column)
{
	return (char *)record + column->offset;
}

/* Reads and sets a member that is a number of any size. */
static inline uint64_t pl_member_number(const void *record, const struct pl_schema_column *column)
{
	const void *member = pl_member(record, column);

	if (column->size == sizeof(uint64_t))
		return *(const uint64_t *)member;
	return column->size == sizeof(uint32_t) ? *(const uint32_t *)member : *(const bool *)member;
}

static inline void pl_set_member_number(void *record, const struct pl_schema_column *column,
					uint64_t number)
{
	void *member = pl_member(record, column);

	if (column->size == sizeof(uint64_t))
		*(uint64_t *)member = number;
	else if (column->size == sizeof(uint32_t))
		*(uint32_t *)member = (uint32_t)pl_min(number, UINT32_MAX);
	else
		*(bool *)member = number;
}

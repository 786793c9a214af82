/*
 * From the rows of any table to records. An older format is migrated here, as it is read: a table
 * that it lacks is empty, and a column that it lacks gets the value that the schema names.
 */
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/progress.h"
#include "profile/database.h"
#include "profile/text.h"

/* `last` is the last column to read, or NULL for all. */
static int prepare(struct pl_profile *profile, const struct pl_schema_table *table,
		   const char *last, const char *clauses, sqlite3_stmt **statement)
{
	sqlite3_str *builder = sqlite3_str_new(profile->db);

	pl_for_each_column(column, table) {
		sqlite3_str_appendall(builder, column == table->columns ? "SELECT " : ", ");
		if (column->since <= profile->version)
			sqlite3_str_appendf(builder, "x.%s", column->name);
		else
			sqlite3_str_appendall(builder, column->before ?: "NULL");
		if (last && strcmp(column->name, last) == 0)
			break;
	}
	sqlite3_str_appendf(builder, " FROM %s x %s", table->name, clauses);

	char *sql = sqlite3_str_finish(builder);
	int code = sql ? sqlite3_prepare_v2(profile->db, sql, -1, statement, NULL) : SQLITE_NOMEM;

	sqlite3_free(sql);
	return code == SQLITE_OK ? 0 : pl_profile_fail(profile);
}

static void bind(sqlite3_stmt *statement, const char *name, uint64_t value)
{
	int index = sqlite3_bind_parameter_index(statement, name);

	if (index)
		sqlite3_bind_int64(statement, index, (int64_t)pl_min(value, INT64_MAX));
}

/* NULL and nonsense are unknown. */
static uint64_t read_number(sqlite3_value *value)
{
	int64_t number =
		sqlite3_value_type(value) == SQLITE_INTEGER ? sqlite3_value_int64(value) : -1;

	return number < 0 ? PERFLOOM_UNKNOWN : (uint64_t)number;
}

static void read_quality(sqlite3_value *value, struct pl_figure *figure)
{
	const char *name = (const char *)sqlite3_value_text(value);

	for (int quality = 0; name && pl_known(*figure) && quality < PL_NR_QUALITIES; quality++) {
		figure->quality = quality;
		if (strcmp(name, pl_quality_name(quality)) == 0)
			return;
	}
	*figure = PL_NO_FIGURE;
}

/* A text that has to be mended is kept with the profile. That is rare. */
static int read_text(struct pl_profile *profile, sqlite3_value *value, const char **text)
{
	*text = sqlite3_value_type(value) == SQLITE_NULL ? "" :
							   (const char *)sqlite3_value_text(value);
	if (!*text)
		return pl_fail_memory();
	if (pl_is_valid_text(*text))
		return 0;
	*text = pl_valid_text(*text);
	return pl_strings_add(&profile->strings, (char *)*text);
}

static bool is_in_range(const struct pl_profile *profile, enum pl_table_id table,
			const struct pl_schema_column *column, const void *record)
{
	uint64_t id = pl_member_number(record, column);

	if (!id)
		return !column->required;
	/* A row that refers to its own table refers to an earlier row, so there are no cycles. */
	if (column->target == table)
		return id < pl_member_number(record, pl_id_column(&pl_schema[table]));
	return id <= profile->last_ids[column->target];
}

static int read_row(struct pl_profile *profile, enum pl_table_id table, sqlite3_stmt *row,
		    void *record)
{
	memset(record, 0, pl_schema[table].record_size);
	for (int i = 0, count = sqlite3_column_count(row); i < count; i++) {
		const struct pl_schema_column *column = &pl_schema[table].columns[i];
		sqlite3_value *value = sqlite3_column_value(row, i);

		if (column->type == PL_SQL_TEXT)
			PL_TRY(read_text(profile, value, pl_member(record, column)));
		else if (column->type == PL_SQL_QUALITY)
			read_quality(value, pl_member(record, column));
		else if (column->type == PL_SQL_REAL)
			*(double *)pl_member(record, column) = sqlite3_value_double(value);
		else if (column->type == PL_SQL_NUMBER || column->type == PL_SQL_TIME)
			pl_set_member_number(record, column, read_number(value));
		else
			pl_set_member_number(record, column, (uint64_t)sqlite3_value_int64(value));
		if (column->type == PL_SQL_REFERENCE &&
		    !is_in_range(profile, table, column, record))
			return pl_profile_fail_damaged(profile, table);
	}
	return 0;
}

static int visit_rows(struct pl_profile *profile, enum pl_table_id table, sqlite3_stmt *statement,
		      pl_row_visitor *visit, void *data)
{
	union pl_row record;
	int code;

	while ((code = sqlite3_step(statement)) == SQLITE_ROW) {
		pl_progress("reading the profile", 0, 0);

		int result = read_row(profile, table, statement, &record) ?:
				     visit(profile, &record, data);

		if (result)
			return result;
	}
	return code == SQLITE_DONE ? 0 : pl_profile_fail(profile);
}

static int select_rows(struct pl_profile *profile, enum pl_table_id table, const char *last,
		       const char *clauses, uint64_t key, pl_row_visitor *visit, void *data)
{
	uint64_t to_ns = profile->overview.window.to_ns;
	sqlite3_stmt *statement = NULL;

	if (pl_schema[table].since > profile->version)
		return 0;
	PL_TRY(prepare(profile, &pl_schema[table], last, clauses, &statement));
	bind(statement, ":key", key);
	bind(statement, ":from", profile->overview.window.from_ns);
	/* The middle of the last slice of time may lie after the end of the run. */
	bind(statement, ":to",
	     to_ns && to_ns < profile->overview.run.wall_ns ? to_ns : INT64_MAX / 2);

	int result = visit_rows(profile, table, statement, visit, data);

	sqlite3_finalize(statement);
	return result;
}

int pl_profile_each_row(struct pl_profile *profile, enum pl_table_id table, const char *clauses,
			uint64_t key, pl_row_visitor *visit, void *data)
{
	return select_rows(profile, table, NULL, clauses, key, visit, data);
}

int pl_profile_each_row_up_to(struct pl_profile *profile, enum pl_table_id table, const char *last,
			      pl_row_visitor *visit, void *data)
{
	return select_rows(profile, table, last, "", 0, visit, data);
}

int pl_profile_look_up(struct pl_profile *profile, enum pl_table_id table, uint64_t key,
		       pl_row_visitor *visit, void *data)
{
	sqlite3_stmt **statement = &profile->lookups[table];
	char clauses[64];

	if (!*statement) {
		snprintf(clauses, sizeof(clauses), "WHERE %s = ?", pl_schema[table].columns->name);
		PL_TRY(prepare(profile, &pl_schema[table], NULL, clauses, statement));
	}
	sqlite3_reset(*statement);
	sqlite3_bind_int64(*statement, 1, (int64_t)key);
	return visit_rows(profile, table, *statement, visit, data);
}

struct loading {
	enum pl_table_id table;
	void *items; /* the address of the array's pointer */
	size_t *count, *capacity;
};

static int keep_row(struct pl_profile *profile, void *record, void *data)
{
	const struct loading *loading = data;
	const struct pl_schema_table *table = &pl_schema[loading->table];
	char *items;

	pl_for_each_column(column, table) {
		char **text = pl_member(record, column);

		if (column->type == PL_SQL_ID &&
		    pl_member_number(record, column) != *loading->count + 1)
			return pl_profile_fail_damaged(profile, loading->table);
		if (column->type != PL_SQL_TEXT)
			continue;
		*text = strdup(*text);
		PL_TRY(pl_strings_add(&profile->strings, *text));
	}
	if (!pl_vec_reserve(loading->items, loading->capacity, *loading->count + 1,
			    table->record_size))
		return -ENOMEM;
	memcpy(&items, loading->items, sizeof(items));
	memcpy(items + (*loading->count)++ * table->record_size, record, table->record_size);
	return 0;
}

int pl_profile_load_rows(struct pl_profile *profile, enum pl_table_id table, void *items,
			 size_t *count, size_t *capacity)
{
	*count = 0;
	PL_TRY(pl_profile_each_row(profile, table, "ORDER BY x.rowid", 0, keep_row,
				   &(struct loading){ table, items, count, capacity }));
	/* References were checked against the last id, so all ids up to it have to be there. */
	return *count < profile->last_ids[table] ? pl_profile_fail_damaged(profile, table) : 0;
}

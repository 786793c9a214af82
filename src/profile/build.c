#include "profile/build.h"

#include <string.h>

#include "base/error.h"
#include "base/progress.h"
#include "profile/database.h"
#include "profile/draft.h"
#include "profile/text.h"

static void define_column(sqlite3_str *sql, const struct pl_schema_column *column)
{
	bool is_text = column->type == PL_SQL_TEXT || column->type == PL_SQL_QUALITY;

	sqlite3_str_appendf(sql, "%s %s", column->name,
			    is_text			? "TEXT" :
			    column->type == PL_SQL_REAL ? "REAL" :
							  "INTEGER");
	if (column->type == PL_SQL_ID)
		sqlite3_str_appendall(sql, " PRIMARY KEY");
	if (column->required)
		sqlite3_str_appendall(sql, " NOT NULL");
	if (column->type == PL_SQL_REFERENCE)
		sqlite3_str_appendf(sql, " REFERENCES %s", pl_schema[column->target].name);
}

static void define_table(sqlite3_str *sql, const struct pl_schema_table *table)
{
	sqlite3_str_appendf(sql, "CREATE TABLE %s (", table->name);
	pl_for_each_column(column, table) {
		sqlite3_str_appendall(sql, column == table->columns ? "\n  " : ",\n  ");
		define_column(sql, column);
	}
	if (table->keyed_by_pair)
		sqlite3_str_appendf(sql, ",\n  PRIMARY KEY (%s, %s)) WITHOUT ROWID;",
				    table->columns[0].name, table->columns[1].name);
	else
		sqlite3_str_appendall(sql, ");");
}

/* Runs the SQL unless writing has failed already, and frees it. NULL stands for lack of memory. */
static void execute(struct pl_profile *profile, char *sql)
{
	if (!profile->write_error)
		profile->write_error =
			sql ? sqlite3_exec(profile->db, sql, NULL, NULL, NULL) : SQLITE_NOMEM;
	sqlite3_free(sql);
}

static int check_writes(const struct pl_profile *profile)
{
	if (profile->write_error == SQLITE_NOMEM)
		return pl_fail_memory();
	if (profile->write_error)
		return pl_fail(EIO, "cannot build the profile: %s",
			       sqlite3_errstr(profile->write_error));
	return 0;
}

int pl_profile_create(struct pl_profile **result)
{
	pl_autoprofile struct pl_profile *profile = calloc(1, sizeof(*profile));

	if (!profile)
		return pl_fail_memory();

	sqlite3_str *sql = sqlite3_str_new(NULL);

	profile->version = PL_FORMAT_VERSION;
	profile->write_error = pl_open_scratch_database(&profile->db);
	sqlite3_str_appendf(sql, "BEGIN; PRAGMA application_id = %d; PRAGMA user_version = %d;",
			    PL_APPLICATION_ID, PL_FORMAT_VERSION);
	for (int table = 0; table < PL_NR_TABLES; table++)
		define_table(sql, &pl_schema[table]);
	execute(profile, sqlite3_str_finish(sql));
	PL_TRY(check_writes(profile));
	*result = pl_steal(&profile);
	return 0;
}

static int prepare_insert(struct pl_profile *profile, enum pl_table_id table)
{
	sqlite3_str *builder = sqlite3_str_new(profile->db);

	sqlite3_str_appendf(builder, "REPLACE INTO %s VALUES (", pl_schema[table].name);
	for (size_t left = pl_schema[table].nr_columns; left--;)
		sqlite3_str_appendall(builder, left ? "?, " : "?)");

	char *sql = sqlite3_str_finish(builder);
	int code = sql ? sqlite3_prepare_v2(profile->db, sql, -1, &profile->inserts[table], NULL) :
			 SQLITE_NOMEM;

	sqlite3_free(sql);
	return code;
}

static int bind_text(sqlite3_stmt *statement, int index, const char *text, bool required)
{
	if (!required && (!text || !*text))
		return sqlite3_bind_null(statement, index);
	if (pl_is_valid_text(text))
		return sqlite3_bind_text(statement, index, text, -1, SQLITE_STATIC);

	char *valid = pl_valid_text(text);

	return valid ? sqlite3_bind_text(statement, index, valid, -1, free) : SQLITE_NOMEM;
}

static int bind_column(sqlite3_stmt *statement, int index, const struct pl_schema_column *column,
		       const void *record)
{
	const void *member = pl_member(record, column);
	const struct pl_figure *figure = member;

	if (column->type == PL_SQL_TEXT)
		return bind_text(statement, index, *(const char *const *)member, column->required);
	if (column->type == PL_SQL_QUALITY)
		return bind_text(statement, index,
				 pl_known(*figure) ? pl_quality_name(figure->quality) : "",
				 column->required);
	if (column->type == PL_SQL_REAL)
		return sqlite3_bind_double(statement, index, *(const double *)member);

	int64_t number = (int64_t)pl_member_number(record, column);
	bool is_null = column->type == PL_SQL_NUMBER || column->type == PL_SQL_TIME ?
			       number < 0 :
			       !number && column->type != PL_SQL_FLAG;

	/* A program with a wild pointer can make any number, and that must not lose the run. */
	return is_null && !column->required ?
		       sqlite3_bind_null(statement, index) :
		       sqlite3_bind_int64(statement, index, is_null ? INT64_MAX : number);
}

static int insert(struct pl_profile *profile, enum pl_table_id table, const void *record)
{
	int index = 0, code = profile->inserts[table] ? SQLITE_OK : prepare_insert(profile, table);

	pl_for_each_column(column, &pl_schema[table])
		code = code ?: bind_column(profile->inserts[table], ++index, column, record);
	if (code)
		return code;
	sqlite3_step(profile->inserts[table]);
	return sqlite3_reset(profile->inserts[table]);
}

void pl_profile_put(struct pl_profile *profile, enum pl_table_id table, const void *record)
{
	pl_progress("building the profile", 0, 0);
	if (!profile->write_error)
		profile->write_error = insert(profile, table, record);
}

void pl_profile_remove(struct pl_profile *profile, enum pl_table_id table, uint64_t id)
{
	execute(profile, sqlite3_mprintf("DELETE FROM %s WHERE rowid = %llu", pl_schema[table].name,
					 (unsigned long long)id));
}

void pl_profile_set_references(struct pl_profile *profile, enum pl_table_id table,
			       const char *column, const struct pl_reference *rows, size_t count)
{
	if (!count || profile->write_error)
		return;

	char *sql = sqlite3_mprintf("UPDATE %s SET %s = ? WHERE rowid = ?", pl_schema[table].name,
				    column);
	sqlite3_stmt *statement = NULL;
	int code = sql ? sqlite3_prepare_v2(profile->db, sql, -1, &statement, NULL) : SQLITE_NOMEM;

	for (size_t i = 0; !code && i < count; i++) {
		pl_progress("building the profile", 0, 0);
		sqlite3_bind_int64(statement, 1, (int64_t)rows[i].target);
		sqlite3_bind_int64(statement, 2, (int64_t)rows[i].id);
		sqlite3_step(statement);
		code = sqlite3_reset(statement);
	}
	sqlite3_finalize(statement);
	sqlite3_free(sql);
	profile->write_error = code;
}

void pl_profile_clear(struct pl_profile *profile, enum pl_table_id table)
{
	execute(profile, sqlite3_mprintf("DELETE FROM %s", pl_schema[table].name));
}

void pl_profile_spoil(struct pl_profile *profile)
{
	profile->write_error = profile->write_error ?: SQLITE_NOMEM;
}

bool pl_profile_is_spoilt(const struct pl_profile *profile)
{
	return profile->write_error;
}

int pl_profile_commit(struct pl_profile *profile)
{
	execute(profile, sqlite3_mprintf("COMMIT; BEGIN"));
	return check_writes(profile);
}

int pl_profile_finish(struct pl_profile *profile)
{
	PL_TRY(pl_profile_commit(profile));
	return pl_profile_load_overview(profile);
}

int pl_profile_peek(struct pl_profile *profile, struct pl_window window, struct pl_profile **reader)
{
	PL_TRY(pl_profile_commit(profile));
	*reader = calloc(1, sizeof(**reader));
	if (!*reader)
		return pl_fail_memory();
	**reader = (struct pl_profile){ .db = profile->db,
					.borrows_db = true,
					.version = profile->version,
					.overview.window = window };
	return pl_profile_load_overview(*reader);
}

/*
 * The draft is ours alone, so it needs no journal, and no locks, which cluster file systems lack.
 */
static int fill_draft(struct pl_profile *profile, const struct pl_draft *draft)
{
	sqlite3 *db = NULL;
	int code = sqlite3_open_v2(draft->path, &db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX,
				   "unix-none");

	code = code  ?:
		       sqlite3_exec(db, "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF", NULL,
				    NULL, NULL);
	errno = 0;
	code = code ?: pl_copy_database(db, profile->db);

	bool too_large = errno == EFBIG;

	sqlite3_close(db);
	if (code == SQLITE_NOMEM)
		return pl_fail_memory();
	if (code && too_large)
		return pl_fail(EFBIG, "cannot write '%s': it is larger than 'ulimit -f' allows",
			       draft->name);
	return code ? pl_fail(EIO, "cannot write '%s': %s", draft->name, sqlite3_errstr(code)) : 0;
}

int pl_profile_save(struct pl_profile *profile, const struct pl_draft *draft, int fd, bool durable)
{
	PL_TRY(fill_draft(profile, draft));
	return durable && fsync(fd) != 0 ? pl_fail_errno("cannot write '%s'", draft->name) : 0;
}

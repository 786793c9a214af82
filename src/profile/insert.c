#include "profile/insert.h"

#include "base/progress.h"
#include "profile/text.h"

static int bind_field(sqlite3_stmt *statement, int index, struct pl_field field)
{
	if (field.text) {
		char *text = pl_valid_text(field.text);

		return text ? sqlite3_bind_text(statement, index, text, -1, free) : SQLITE_NOMEM;
	}
	if (field.is_real)
		return sqlite3_bind_double(statement, index, field.real);
	if (field.number > INT64_MAX)
		return sqlite3_bind_null(statement, index);
	return sqlite3_bind_int64(statement, index, (int64_t)field.number);
}

static int find_statement(struct pl_profile *profile, const char *table, size_t count,
			  sqlite3_stmt **statement)
{
	pl_vec_for_each(insert, &profile->inserts) {
		*statement = insert->statement;
		if (insert->table == table)
			return SQLITE_OK;
	}

	sqlite3_str *builder = sqlite3_str_new(profile->db);

	sqlite3_str_appendf(builder, "INSERT INTO %s VALUES (", table);
	while (count--)
		sqlite3_str_appendall(builder, count ? "?, " : "?)");

	char *sql = sqlite3_str_finish(builder);
	int code = sql ? sqlite3_prepare_v2(profile->db, sql, -1, statement, NULL) : SQLITE_NOMEM;

	sqlite3_free(sql);
	if (code || pl_vec_push(&profile->inserts, (struct pl_insert){ table, *statement }) == 0)
		return code;
	sqlite3_finalize(*statement);
	return SQLITE_NOMEM;
}

void pl_profile_insert(struct pl_profile *profile, const char *table, const struct pl_field *fields,
		       size_t count)
{
	sqlite3_stmt *statement = NULL;
	int code = profile->write_error;

	pl_progress("building the profile", 0, 0);

	if (!code)
		code = find_statement(profile, table, count, &statement);
	for (size_t i = 0; !code && i < count; i++)
		code = bind_field(statement, (int)i + 1, fields[i]);
	if (!code) {
		sqlite3_step(statement);
		code = sqlite3_reset(statement);
	}
	/* A number out of all range, from a program with a wild pointer, costs only its own row. */
	profile->refused_rows += code == SQLITE_CONSTRAINT;
	profile->write_error = code == SQLITE_CONSTRAINT ? SQLITE_OK : code;
}

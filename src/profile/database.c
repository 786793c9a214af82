#include "profile/database.h"

#include <string.h>

#include "base/error.h"
#include "base/progress.h"
#include "profile/text.h"

void pl_profile_close(struct pl_profile *profile)
{
	if (!profile)
		return;
	pl_vec_for_each(insert, &profile->inserts)
		sqlite3_finalize(insert->statement);
	pl_vec_free(&profile->inserts);
	sqlite3_close(profile->db);
	pl_vec_for_each(string, &profile->strings)
		free(*string);
	pl_vec_free(&profile->strings);
	pl_vec_free(&profile->row_strings);
	pl_vec_free(&profile->overview.events);
	pl_vec_free(&profile->overview.region_events);
	pl_vec_free(&profile->overview.gpu_counters);
	pl_vec_free(&profile->overview.notes);
	free(profile->path);
	free(profile);
}

int pl_profile_fail(const struct pl_profile *profile)
{
	int code = sqlite3_errcode(profile->db);
	const char *cause = sqlite3_errmsg(profile->db);

	if (code == SQLITE_NOMEM)
		return pl_fail_memory();
	if (!profile->path)
		return pl_fail(EIO, "cannot build the profile: %s", cause);
	if (code == SQLITE_NOTADB)
		return pl_fail(EINVAL, "'%s' is not a perfloom profile", profile->path);
	if (code == SQLITE_CORRUPT || code == SQLITE_ERROR)
		return pl_fail(EINVAL, "'%s' is damaged: %s", profile->path, cause);
	return pl_fail(EIO, "cannot read '%s': %s", profile->path, cause);
}

int pl_profile_query_with(struct pl_profile *profile, const char *sql, uint64_t parameter,
			  pl_row_reader *read_row, void *data)
{
	pl_autofinalize sqlite3_stmt *statement = NULL;
	int code = sqlite3_prepare_v2(profile->db, sql, -1, &statement, NULL);

	if (code == SQLITE_OK && sqlite3_bind_parameter_count(statement))
		code = sqlite3_bind_int64(statement, 1, (int64_t)parameter);
	while (code == SQLITE_OK || code == SQLITE_ROW) {
		pl_progress("reading the profile", 0, 0);

		size_t outer_strings = profile->row_strings.count;
		int err = code == SQLITE_ROW ? read_row(profile, statement, data) : 0;

		while (profile->row_strings.count > outer_strings)
			free(profile->row_strings.items[--profile->row_strings.count]);
		if (err || profile->out_of_memory)
			return err ? err : pl_fail_memory();
		code = sqlite3_step(statement);
	}
	return code == SQLITE_DONE ? 0 : pl_profile_fail(profile);
}

uint64_t pl_column_number(sqlite3_stmt *row, int column)
{
	if (sqlite3_column_type(row, column) != SQLITE_INTEGER ||
	    sqlite3_column_int64(row, column) < 0)
		return PERFLOOM_UNKNOWN;
	return (uint64_t)sqlite3_column_int64(row, column);
}

struct pl_figure pl_column_figure(sqlite3_stmt *row, int column)
{
	const char *name = (const char *)sqlite3_column_text(row, column + 1);
	uint64_t value = pl_column_number(row, column);

	for (int quality = 0; name && value != PERFLOOM_UNKNOWN && quality < PL_NR_QUALITIES;
	     quality++)
		if (strcmp(name, pl_quality_name(quality)) == 0)
			return (struct pl_figure){ value, quality };
	return PL_NO_FIGURE;
}

const char *pl_column_text(struct pl_profile *profile, sqlite3_stmt *row, int column)
{
	const char *bytes = (const char *)sqlite3_column_text(row, column);
	char *text = pl_valid_text(bytes ? bytes : "");

	if (text && pl_vec_push(&profile->row_strings, text) == 0)
		return text;
	free(text);
	profile->out_of_memory = true;
	return "";
}

const char *pl_column_kept(struct pl_profile *profile, sqlite3_stmt *row, int column)
{
	const char *text = pl_column_text(profile, row, column);

	if (profile->out_of_memory || pl_vec_push(&profile->strings, (char *)text) != 0)
		profile->out_of_memory = true;
	else
		profile->row_strings.count--;
	return text;
}

struct pl_thread_label pl_column_thread(struct pl_profile *profile, sqlite3_stmt *row, int first)
{
	return (struct pl_thread_label){ pl_column_number(row, first),
					 pl_column_number(row, first + 1),
					 pl_column_number(row, first + 2),
					 pl_column_text(profile, row, first + 3),
					 pl_column_text(profile, row, first + 4),
					 pl_column_number(row, first + 5),
					 pl_column_text(profile, row, first + 6) };
}

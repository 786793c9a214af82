/* The page's tables: every view, through a format that keeps each cell's words and its value. */
#include <string.h>

#include "base/error.h"
#include "base/progress.h"
#include "views/html/parts.h"
#include "views/human.h"
#include "views/view.h"

#define MOST_ROWS 2000

/* Finds the number to sort a PL_WORDED cell by, in the column of the same name for programs. */
static json_t *value_behind(const struct pl_table *table, const struct pl_column *worded)
{
	for (size_t i = 0; i < table->columns.count; i++) {
		const struct pl_column *column = &table->columns.items[i];

		if (column != worded && strcmp(column->name, worded->name) == 0)
			return pl_json_number(table->cells.items[i].figure.value);
	}
	return json_null();
}

/* Text is a string. A number is [words, value], and then its quality if it has one. */
static json_t *describe_cell(const struct pl_table *table, size_t i)
{
	const struct pl_column *column = &table->columns.items[i];
	const struct pl_cell *cell = &table->cells.items[i];
	const char *text = cell->text ? cell->text : "";

	if (column->kind == PL_TEXT)
		return json_string(text);
	if (column->kind == PL_WORDED)
		return json_pack("[so]", text, value_behind(table, column));
	if (cell->is_real)
		return json_pack("[of]", json_sprintf("%.6g", cell->real), cell->real);

	struct pl_words words = pl_human_figure(table->outlet, column->kind, cell->figure);
	bool rated = pl_has_quality(column) && pl_known(cell->figure);

	return json_pack("[sos*]", words.text, pl_json_number(cell->figure.value),
			 rated ? pl_quality_name(cell->figure.quality) : NULL);
}

static int keep_page_row(struct pl_table *table)
{
	json_t *row = json_array();

	PL_TRY(pl_json_append(json_object_get(table->state, "rows"), row));
	for (size_t i = 0; i < table->columns.count; i++)
		if (pl_table_shows(table, i))
			PL_TRY(pl_json_append(row, describe_cell(table, i)));
	return 0;
}

static json_t *describe_column(const struct pl_column *column)
{
	return json_pack("{ss ss sb sb}", "name", column->name, "heading",
			 column->heading ? column->heading : column->name, "isText",
			 column->kind == PL_TEXT, "shown", pl_is_worth_showing(column));
}

static int finish_page_table(struct pl_table *table)
{
	json_t *columns = json_object_get(table->state, "columns");

	for (size_t i = 0; i < table->columns.count; i++)
		if (pl_table_shows(table, i))
			PL_TRY(pl_json_append(columns, describe_column(&table->columns.items[i])));
	return pl_json_set(table->state, "omitted", pl_json_number(table->nr_skipped));
}

static int add_table(struct pl_profile *profile, const struct pl_view *view,
		     const struct pl_query *query, FILE *out, json_t *tables)
{
	static const struct pl_format format = { "html", PL_FOR_PEOPLE, keep_page_row,
						 finish_page_table };
	json_t *kept = json_pack("{ss ss* s[] s[]}", "view", view->name, "howToGet",
				 view->how_to_get, "columns", "rows");
	struct pl_outlet outlet = { out, &format, .limit = MOST_ROWS };
	struct pl_table table = { &outlet, pl_profile_overview(profile), view->name, query,
				  .state = kept };

	PL_TRY(pl_json_append(tables, kept));
	pl_progress_begin();

	int filled = pl_check_view(view, table.overview->window) ?: view->fill(profile, &table);
	int err = pl_table_finish(&table, filled);

	/* ENOENT means that the profile lacks the view's data. The message says how to get it. */
	return err == -ENOENT ? pl_json_set(kept, "missing", json_string(perfloom_last_error())) :
				err;
}

int pl_html_add_tables(struct pl_profile *profile, const struct pl_query *query, FILE *out,
		       json_t *page)
{
	PL_TRY(pl_json_set(page, "tables", json_array()));
	for (const struct pl_view *const *view = pl_views; *view; view++)
		PL_TRY(add_table(profile, *view, query, out, json_object_get(page, "tables")));
	return 0;
}

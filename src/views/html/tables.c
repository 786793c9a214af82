#include "views/html/tables.h"

#include "base/progress.h"
#include "views/html/thinning.h"

/* People do not see these, but the page places, links and sums up rows by them. */
static bool is_needed(const char *name)
{
	static const char *const names[] = { "process_id", "thread_id", "region_id",
					     "device_id",  "launch_ns", "end_ns" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (strcmp(name, names[i]) == 0)
			return true;
	return false;
}

/* A worded column is sorted by the column of the same name for programs, if there is one. */
static size_t find_values(const struct pl_table *table, size_t worded)
{
	for (size_t i = 0; i < table->columns.count; i++)
		if (i != worded &&
		    strcmp(table->columns.items[i].name, table->columns.items[worded].name) == 0)
			return i;
	return worded;
}

static int choose_columns(const struct pl_table *table, struct pl_page_table *kept)
{
	for (size_t i = 0; i < table->columns.count; i++) {
		const struct pl_column *column = &table->columns.items[i];
		bool is_shown = pl_table_shows(table, i);

		if (is_shown || is_needed(column->name))
			PL_TRY(pl_vec_push(
				&kept->columns,
				(struct pl_page_column){ i, column->kind, column->name, is_shown,
							 .value_index = find_values(table, i) }));
	}
	return 0;
}

static void pack_cell(struct pl_packed *column, const struct pl_cell *cell)
{
	if (cell->is_real)
		pl_pack_real(column, cell->real);
	else
		pl_pack_number(column, cell->figure.value);
}

/* Most columns have one quality, and then need no list of them. */
static void keep_quality(struct pl_page_column *column, struct pl_figure figure, size_t row)
{
	if (!column->has_quality && pl_known(figure)) {
		column->has_quality = true;
		column->quality = figure.quality;
	}
	if (!column->qualities.count && (!pl_known(figure) || figure.quality == column->quality))
		return;
	while (column->qualities.count < row && !column->qualities.line.lacked_memory)
		pl_pack_number(&column->qualities, column->quality);
	pl_pack_number(&column->qualities, figure.quality);
}

static int keep_page_row(struct pl_table *table)
{
	struct pl_page_table *kept = table->state;

	if (!kept->nr_rows)
		PL_TRY(choose_columns(table, kept));
	pl_vec_for_each(column, &kept->columns) {
		const struct pl_cell *cell = &table->cells.items[column->index];

		if (column->kind == PL_TEXT || column->kind == PL_WORDED)
			pl_pack_number(&column->cells,
				       pl_document_text(kept->document, cell->text));
		else
			pack_cell(&column->cells, cell);
		if (column->kind == PL_WORDED)
			pack_cell(&column->values, &table->cells.items[column->value_index]);
		if (column->kind > PL_ID)
			keep_quality(column, cell->figure, kept->nr_rows);
	}
	kept->nr_rows++;
	return 0;
}

static json_t *take_if_any(struct pl_document *document, struct pl_packed *column)
{
	return column->count || column->line.lacked_memory ? pl_document_take(document, column) :
							     json_null();
}

static json_t *describe_column(struct pl_document *document, const struct pl_column *column,
			       struct pl_page_column *kept)
{
	static const char *const kinds[] = {
		[PL_TEXT] = "text",	  [PL_WORDED] = "worded", [PL_ID] = "id",
		[PL_COUNT] = "count",	  [PL_TIME] = "time",	  [PL_RATIO] = "ratio",
		[PL_PERCENT] = "percent",
	};
	json_t *cells = pl_document_take(document, &kept->cells);
	json_t *values = take_if_any(document, &kept->values);
	json_t *qualities = take_if_any(document, &kept->qualities);

	return json_pack("{ss ss ss sb sb so so so ss?}", "name", column->name, "heading",
			 column->heading ?: column->name, "kind", kinds[column->kind], "shown",
			 kept->is_for_people && pl_is_worth_showing(column), "sortsByNext",
			 column->sorts_by_next, "cells", cells, "values", values, "qualities",
			 qualities, "quality",
			 kept->has_quality ? pl_quality_name(kept->quality) : NULL);
}

/* The page has a label for each task, region and device anyway, and sums up their rows. */
static bool may_be_thinned(const struct pl_query *query)
{
	const struct pl_view *view = query->view;

	return view != &pl_process_view && view != &pl_thread_view && view != &pl_device_view &&
	       (view != &pl_region_view || query->per != PL_PER_RUN);
}

static int describe_table(const struct pl_table *table, struct pl_page_table *kept)
{
	PL_TRY(pl_json_set(kept->described, "all", pl_json_number(kept->nr_rows)));
	if (kept->nr_rows > kept->document->limit && kept->may_be_thinned)
		PL_TRY(pl_thin_page_table(kept));
	pl_vec_for_each(column, &kept->columns)
		PL_TRY(pl_json_append(json_object_get(kept->described, "columns"),
				      describe_column(kept->document,
						      &table->columns.items[column->index],
						      column)));
	return 0;
}

static int finish_page_table(struct pl_table *table)
{
	return table->error ? 0 : describe_table(table, table->state);
}

static void free_page_table(struct pl_page_table *kept)
{
	pl_vec_for_each(column, &kept->columns) {
		pl_packed_free(&column->cells);
		pl_packed_free(&column->qualities);
		pl_packed_free(&column->values);
	}
	pl_vec_free(&kept->columns);
}

static const struct pl_format page_format = { "html", PL_FOR_PEOPLE, keep_page_row,
					      finish_page_table, .links_rows = true };

static int begin_table(struct pl_page_table *kept, const struct pl_query *query)
{
	static const char *const groupings[] = { [PL_PER_RUN] = "run",
						 [PL_PER_RANK] = "rank",
						 [PL_PER_PROCESS] = "process",
						 [PL_PER_THREAD] = "thread" };

	kept->may_be_thinned = may_be_thinned(query);
	kept->described = json_pack("{ss ss ss* si s[]}", "view", query->view->name, "per",
				    groupings[query->per], "howToGet", query->view->how_to_get,
				    "all", 0, "columns");
	pl_progress_begin();
	return pl_json_append(json_object_get(kept->document->root, "tables"), kept->described);
}

/* ENOENT means that the profile lacks the view's data. The message says how to get it. */
static int end_table(struct pl_page_table *kept, int err)
{
	return err == -ENOENT ? pl_json_set(kept->described, "missing",
					    pl_json_text(perfloom_last_error())) :
				err;
}

static int add_table(struct pl_document *document, struct pl_profile *profile,
		     struct pl_query query, FILE *out)
{
	pl_cleanup(free_page_table) struct pl_page_table kept = { document };
	struct pl_outlet outlet = { out, &page_format };
	struct pl_table table = { &outlet, pl_profile_overview(profile), query.view->name, &query,
				  .state = &kept };

	PL_TRY(begin_table(&kept, &query));

	int filled = pl_check_view(query.view, table.overview->window) ?:
			     query.view->fill(profile, &table);

	return end_table(&kept, pl_table_finish(&table, filled));
}

int pl_add_page_tables(struct pl_document *document, struct pl_profile *profile, FILE *out)
{
	const struct pl_overview *overview = pl_profile_overview(profile);
	const uint64_t nr_groups[] = { [PL_PER_RANK] = overview->nr_ranks,
				       [PL_PER_PROCESS] = overview->nr_processes,
				       [PL_PER_THREAD] = overview->nr_threads };

	PL_TRY(pl_json_set(document->root, "tables", json_array()));
	for (const struct pl_view *const *view = pl_views; *view; view++)
		if (!(*view)->of_stacks)
			PL_TRY(add_table(document, profile, (struct pl_query){ *view }, out));
	for (enum pl_grouping per = PL_PER_RANK; per <= PL_PER_THREAD; per++)
		if (nr_groups[per] > 1)
			PL_TRY(add_table(document, profile,
					 (struct pl_query){ &pl_region_view, per }, out));
	return 0;
}

static int add_diff_table(struct pl_document *document, struct pl_diff_request request,
			  const struct pl_view *view, FILE *out)
{
	pl_cleanup(free_page_table) struct pl_page_table kept = { document };

	request.query.view = view;
	if (!view->of_stacks)
		request.query.filter = (struct pl_filter){ 0 };
	PL_TRY(begin_table(&kept, &request.query));
	return end_table(&kept,
			 pl_diff_table(&request, &(struct pl_outlet){ out, &page_format }, &kept));
}

int pl_add_diff_tables(struct pl_document *document, const struct pl_diff_request *request,
		       FILE *out)
{
	const struct pl_view *view;

	PL_TRY(pl_json_set(document->root, "tables", json_array()));
	for (int i = 0; (view = pl_diff_view_at(i)); i++)
		if (view != &pl_function_view && view != &pl_module_view)
			PL_TRY(add_diff_table(document, *request, view, out));
	return 0;
}

/* A table as one JSON object. The rows come first, since the rest is known only after them. */
#include "views/json.h"

#include <math.h>

#include "base/error.h"
#include "profile/text.h"
#include "views/metric_columns.h"

#define DIGITS 12
#define OPENING "{\"rows\": ["

static bool lacked_memory;

static void *allocate(size_t size)
{
	void *memory = malloc(size);

	lacked_memory |= !memory;
	return memory;
}

__attribute__((constructor)) static void watch_allocations(void)
{
	json_set_alloc_funcs(allocate, free);
}

int pl_json_check(void)
{
	return lacked_memory ? pl_fail_memory() : 0;
}

json_t *pl_json_text(const char *bytes)
{
	if (!bytes || !*bytes)
		return json_null();

	pl_autofree char *valid = pl_valid_text(bytes);

	return json_string(valid);
}

/* A row's members, in order. Of two columns with one name, the later gives the value. */
struct row_shape {
	size_t count;
	struct member {
		size_t column;		/* or the number of columns, for the row's quality */
		struct pl_line opening; /* its key, with the punctuation on both sides */
	} members[];
};

static int add_bytes(const char *bytes, size_t size, void *line)
{
	pl_line_add(line, bytes, size);
	return 0;
}

void pl_json_add(struct pl_line *line, json_t *value, int digits)
{
	if (!value ||
	    json_dump_callback(value, add_bytes, line,
			       JSON_ENCODE_ANY | JSON_COMPACT | JSON_REAL_PRECISION(digits)))
		line->lacked_memory = true;
	json_decref(value);
}

void pl_json_add_text(struct pl_line *line, const char *text)
{
	const char *end = text;

	while ((unsigned char)*end >= ' ' && *end != '"' && *end != '\\')
		end++;
	if (*end) {
		pl_json_add(line, json_string(text), 0);
		return;
	}
	pl_line_text(line, "\"");
	pl_line_add(line, text, (size_t)(end - text));
	pl_line_text(line, "\"");
}

static void free_shape(struct row_shape *shape)
{
	if (!shape)
		return;
	for (size_t i = 0; i < shape->count; i++)
		pl_line_free(&shape->members[i].opening);
	free(shape);
}

static int find_shape(struct pl_table *table)
{
	size_t nr_columns = table->columns.count;
	struct row_shape *shape =
		calloc(1, sizeof(*shape) + (nr_columns + 1) * sizeof(*shape->members));
	json_auto_t *columns = json_object();
	const char *name;
	json_t *column;

	table->state = shape;
	if (!shape)
		return pl_fail_memory();
	for (size_t i = 0; i < nr_columns; i++)
		if (pl_table_shows(table, i))
			PL_TRY(pl_json_set(columns, table->columns.items[i].name,
					   pl_json_number(i)));
	if (pl_table_has_figures(table))
		PL_TRY(pl_json_set(columns, "quality", pl_json_number(nr_columns)));
	json_object_foreach(columns, name, column) {
		struct member *member = &shape->members[shape->count++];

		member->column = (size_t)json_integer_value(column);
		pl_line_text(&member->opening, member == shape->members ? "" : ", ");
		pl_json_add_text(&member->opening, name);
		pl_line_text(&member->opening, ": ");
		if (member->opening.lacked_memory)
			return pl_fail_memory();
	}
	return 0;
}

static void add_cell(struct pl_table *table, struct member *member)
{
	enum pl_column_kind kind = table->columns.items[member->column].kind;
	const struct pl_cell *cell = &table->cells.items[member->column];
	struct pl_line *line = &table->line;

	if (cell->text)
		pl_json_add_text(line, cell->text);
	else if (cell->is_real)
		pl_json_add(line,
			    pl_is_whole(cell->real) ? json_integer((json_int_t)cell->real) :
						      json_real(cell->real),
			    DIGITS);
	else if (pl_known(cell->figure) && (kind == PL_RATIO || kind == PL_PERCENT))
		pl_json_add(line, json_real((double)cell->figure.value / PL_RATIO_ONE), DIGITS);
	else if (cell->figure.value > INT64_MAX)
		pl_line_text(line, "null");
	else
		pl_line_number(line, cell->figure.value);
}

static int write_json_row(struct pl_table *table)
{
	const char *quality = pl_row_quality(table);
	struct pl_line *line = &table->line;

	if (!quality)
		return pl_fail_memory();
	if (!table->state)
		PL_TRY(find_shape(table));

	struct row_shape *shape = table->state;

	pl_line_text(line, table->nr_rows ? ",\n  {" : OPENING "\n  {");
	for (struct member *member = shape->members; member < shape->members + shape->count;
	     member++) {
		pl_line_add(line, member->opening.bytes.items, member->opening.bytes.count);
		if (member->column == table->columns.count)
			pl_json_add_text(line, quality);
		else
			add_cell(table, member);
	}
	pl_line_text(line, "}");
	return pl_json_check() ?: pl_line_write(line, table->outlet->file);
}

/* The functions below that give JSON give NULL if memory runs out. */

static json_t *keep_unless(int failed, json_t *json)
{
	if (failed)
		json_decrefp(&json);
	return json;
}

static json_t *describe_columns(const struct pl_table *table)
{
	json_t *qualities = json_object();
	int failed = 0;

	for (size_t i = 0; i < table->columns.count; i++) {
		const struct pl_column *column = &table->columns.items[i];

		if (pl_table_shows(table, i) && pl_has_quality(column))
			failed |= json_object_set_new(
				qualities, column->name,
				column->has_values || column->quality ?
					json_string(pl_quality_name(column->quality)) :
					json_null());
	}
	return keep_unless(failed, qualities);
}

static json_t *describe_totals(const struct pl_overview *overview)
{
	json_t *events = json_array();
	int failed = 0;

	pl_vec_for_each(event, &overview->events)
		failed |= json_array_append_new(
			events,
			json_pack("{ss ss sb so ss?}", "name", event->name, "unit", event->unit,
				  "user_only", event->user_only, "total",
				  pl_json_number(event->total.value), "quality",
				  pl_known(event->total) ? pl_quality_name(event->total.quality) :
							   NULL));
	return keep_unless(failed, events);
}

static json_t *describe_metrics(const struct pl_overview *overview)
{
	json_t *metrics = json_array();
	int failed = 0;

	pl_vec_for_each(metric, &overview->metrics) {
		struct pl_metric_value value = pl_metric_of_run(overview, metric);
		bool is_known = !isnan(value.number);

		failed |= json_array_append_new(
			metrics,
			json_pack("{ss ss ss sb sb so ss?}", "name", metric->name, "unit",
				  metric->unit, "formula", metric->formula, "user_only",
				  value.user_only, "of_cpus", value.of_cpus, "value",
				  is_known ? json_real(value.number) : json_null(), "quality",
				  is_known ? pl_quality_name(value.quality) : NULL));
	}
	return keep_unless(failed, metrics);
}

/* `run` is "old" or "new" in a diff, and otherwise NULL. */
static int add_notes(json_t *notes, const struct pl_overview *overview, bool losses,
		     const char *run)
{
	int failed = 0;

	pl_vec_for_each(note, &overview->notes)
		if (note->is_loss == losses)
			failed |= json_array_append_new(
				notes,
				json_pack("{ss* ss so* ss}", "run", run, "topic", note->topic,
					  "count", losses ? pl_json_number(note->count) : NULL,
					  "text", note->text));
	return failed;
}

static json_t *describe_notes(const struct pl_table *table, bool losses)
{
	json_t *notes = json_array();

	if (table->overview)
		return keep_unless(add_notes(notes, table->overview, losses, NULL), notes);
	return keep_unless(add_notes(notes, table->old, losses, "old") ||
				   add_notes(notes, table->new, losses, "new"),
			   notes);
}

static json_t *describe_run(const struct pl_overview *overview)
{
	const struct pl_run_record *run = &overview->run;

	return json_pack("{ss ss ss ss ss so so so so so so sb}", "command", run->command, "host",
			 run->host, "kernel", run->kernel, "version", run->version, "method",
			 run->method, "started_unix_ns", pl_json_number(run->started_unix_ns),
			 "wall_ns", pl_json_number(run->wall_ns), "exit_code",
			 pl_json_number(run->exit_code), "signal", pl_json_number(run->signal),
			 "rank", pl_json_number(run->rank), "failed_rank",
			 pl_json_number(overview->failed_rank), "finished", run->finished);
}

static json_t *describe_window(const struct pl_overview *overview)
{
	if (!pl_window_is_set(overview->window))
		return json_null();
	return json_pack("{so so so}", "from_ns", pl_json_number(overview->window.from_ns), "to_ns",
			 pl_json_number(overview->window.to_ns ?: PERFLOOM_UNKNOWN), "slice_ns",
			 pl_json_number(overview->sampling.slice_ns ?: PERFLOOM_UNKNOWN));
}

static json_t *describe_caveats(const struct pl_table *table)
{
	return json_pack("{so so so so}", "window", describe_window(table->overview ?: table->new),
			 "quality", describe_columns(table), "lost", describe_notes(table, true),
			 "notes", describe_notes(table, false));
}

static json_t *describe_profile(const struct pl_overview *overview)
{
	return json_pack("{so so so}", "events", describe_totals(overview), "metrics",
			 describe_metrics(overview), "run", describe_run(overview));
}

static int finish_json(struct pl_table *table)
{
	FILE *out = table->outlet->file;

	free_shape(pl_steal(&table->state));
	if (table->error)
		return 0;

	json_auto_t *rest = json_pack("{ss so}", "view", table->view, "rows_omitted",
				      pl_json_number(table->nr_skipped));

	if (!rest ||
	    ((table->overview || table->old) &&
	     json_object_update_new(rest, describe_caveats(table)) != 0) ||
	    (table->overview &&
	     json_object_update_new(rest, describe_profile(table->overview)) != 0))
		return pl_fail_memory();
	fputs(table->nr_rows ? "\n ]," : OPENING "],", out);
	json_dumpf(rest, out, JSON_INDENT(1) | JSON_EMBED | JSON_REAL_PRECISION(12));
	fputs("}\n", out);
	return pl_json_check();
}

const struct pl_format pl_json_format = { "json", PL_FOR_PROGRAMS, write_json_row, finish_json };

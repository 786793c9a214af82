/* The views write into a format that keeps their rows, so their columns are not listed again. */
#include "views/diff/comparison.h"

#include <math.h>
#include <string.h>

#include "base/error.h"
#include "views/event_columns.h"

static const struct matching {
	const struct pl_view *view;
	const char *key;
	const char *lead; /* NULL for one that depends on the events */
} matchings[] = {
	{ &pl_event_view, "event" },	   { &pl_process_view, "command" },
	{ &pl_thread_view, "name" },	   { &pl_region_view, "path", "wall_ns" },
	{ &pl_function_view, "function" }, { &pl_kernel_view, "kernel", "total_ns" },
};

const struct pl_view *pl_diff_view_at(int index)
{
	return (size_t)index < ARRAY_SIZE(matchings) ? matchings[index].view : NULL;
}

struct collector {
	struct pl_diff_rows *rows;
	int side;
};

static bool starts_with(const char *text, const char *start)
{
	return strncmp(text, start, strlen(start)) == 0;
}

static bool is_user_only(const struct pl_table *table, const char *name)
{
	const struct pl_overview *overview = table->overview;
	const struct pl_view *view = table->query->view;

	if (view == &pl_function_view)
		return overview->sampling.user_only;
	if (starts_with(name, "self_"))
		name += strlen("self_");
	pl_vec_for_each(event,
			view == &pl_region_view ? &overview->region_events : &overview->events)
		if (strcmp(event->name, name) == 0)
			return event->user_only;
	return false;
}

static size_t find_column(const struct pl_diff_rows *rows, const char *name)
{
	size_t i = 0;

	while (i < rows->columns.count && strcmp(rows->columns.items[i].name, name) != 0)
		i++;
	return i;
}

static int add_column(struct pl_table *table, const struct pl_column *from, size_t *index)
{
	struct collector *c = table->state;

	*index = find_column(c->rows, from->name);
	if (*index == c->rows->columns.count) {
		struct pl_diff_column added = { strdup(from->name), from->kind,
						from->audience == PL_FOR_ALL, from->of_ranks };

		if (!added.name || pl_vec_push(&c->rows->columns, added) != 0) {
			free(added.name);
			return pl_fail_memory();
		}
	}

	struct pl_diff_column *column = &c->rows->columns.items[*index];

	if (!column->sides[c->side].present)
		column->sides[c->side].user_only = is_user_only(table, from->name);
	column->sides[c->side].present = true;
	return 0;
}

/* For rows of one profile that have the same name. */
static struct pl_figure combine(const struct pl_column *column, struct pl_figure a,
				struct pl_figure b)
{
	struct pl_figure sum = pl_figure_add(a, b);

	if (column->of_ranks || starts_with(column->name, "mean_"))
		return PL_NO_FIGURE;
	if (pl_known(a) && pl_known(b) && starts_with(column->name, "min_"))
		sum.value = pl_min(a.value, b.value);
	if (pl_known(a) && pl_known(b) && starts_with(column->name, "max_"))
		sum.value = pl_max(a.value, b.value);
	return sum;
}

static int add_figure(struct pl_table *table, struct pl_diff_row *row,
		      const struct pl_column *column, struct pl_figure figure)
{
	const struct collector *c = table->state;
	__typeof__(row->sides[0]) *side = &row->sides[c->side];
	size_t index;
	int err = add_column(table, column, &index);

	while (!err && side->figures.count <= index)
		err = pl_vec_push(&side->figures, PL_NO_FIGURE);
	if (!err)
		side->figures.items[index] =
			side->present ? combine(column, side->figures.items[index], figure) :
					figure;
	return err;
}

static bool is_compared(const struct pl_table *table, size_t i)
{
	const struct pl_column *column = &table->columns.items[i];

	return pl_table_shows(table, i) &&
	       (column->kind == PL_COUNT || column->kind == PL_TIME || column->of_ranks);
}

static const char *name_of_row(const struct pl_table *table, const char *key)
{
	for (size_t i = 0; i < table->columns.count; i++)
		if (table->cells.items[i].text && strcmp(table->columns.items[i].name, key) == 0)
			return table->cells.items[i].text;
	return "";
}

static int keep_row(struct pl_table *table)
{
	const struct collector *c = table->state;
	const char *name = name_of_row(table, c->rows->key);
	const struct pl_path *path = pl_paths_add(&c->rows->names, 0, name, strlen(name));
	int err = 0;

	if (!path)
		return -ENOMEM;

	struct pl_diff_row *row = path->data;

	for (size_t i = 0; !err && i < table->columns.count; i++)
		if (is_compared(table, i))
			err = add_figure(table, row, &table->columns.items[i],
					 table->cells.items[i].figure);
	row->sides[c->side].present = true;
	return err;
}

/* A view with no rows still has its columns. */
static int keep_columns(struct pl_table *table)
{
	size_t index;
	int err = 0;

	for (size_t i = 0; !err && i < table->columns.count; i++)
		if (is_compared(table, i))
			err = add_column(table, &table->columns.items[i], &index);
	return err;
}

static int keep_totals(struct pl_table *table)
{
	const struct collector *c = table->state;
	const struct pl_path *path = pl_paths_add(&c->rows->names, 0, "", 0);

	if (!path)
		return -ENOMEM;

	struct pl_diff_row *row = path->data;
	int err = 0;

	pl_vec_for_each(event, &table->overview->events)
		if (!err)
			err = add_figure(table, row,
					 &(struct pl_column){ event->name, pl_event_kind(event) },
					 event->total);
	if (!err)
		err = add_figure(table, row, &(struct pl_column){ "wall_ns", PL_TIME },
				 pl_measured(table->overview->run.wall_ns));
	row->sides[c->side].present = true;
	return err;
}

static int collect(const struct pl_diff_input *input, const struct pl_query *query,
		   struct collector collector)
{
	static const struct pl_format keeper = { "diff", PL_FOR_PROGRAMS, keep_row, keep_columns };
	/* Nothing is written to the file. */
	struct pl_outlet outlet = { stdout, &keeper };
	struct pl_table table = { &outlet, pl_profile_overview(input->profile), query->view->name,
				  query, .state = &collector };
	int err = collector.rows->transposed ? keep_totals(&table) :
					       query->view->fill(input->profile, &table);

	if (!table.error)
		table.error = err;
	err = pl_table_finish(&table);
	return err ? pl_fail(-err, "%s: %s", input->name, perfloom_last_error()) : 0;
}

static size_t find_lead(const struct pl_diff_rows *rows, const struct matching *matching,
			const struct pl_overview *overview)
{
	struct pl_event_span events = { overview->events.items, overview->events.count };
	const struct pl_event_record *lead = &events.items[pl_lead_event(events)];
	bool distorted = matching->view == &pl_region_view && lead->total.quality == PERFLOOM_EXACT;
	const char *name = matching->lead && !distorted ? matching->lead : lead->name;
	char self[256];

	if (matching->view == &pl_function_view) {
		snprintf(self, sizeof(self), "self_%s", overview->sampling.event);
		name = self;
	}

	size_t index = find_column(rows, name);

	return index < rows->columns.count ? index : 0;
}

static bool ran_under_valgrind(const struct pl_overview *overview)
{
	pl_vec_for_each(note, &overview->notes)
		if (strcmp(note->topic, "exact") == 0)
			return true;
	return false;
}

int pl_diff_rows_load(const struct pl_diff_request *request, struct pl_diff_rows *rows)
{
	const struct pl_overview *old = pl_profile_overview(request->old.profile),
				 *new = pl_profile_overview(request->new.profile);
	const struct matching *matching = matchings;

	*rows = (struct pl_diff_rows){ .names.data_size = sizeof(struct pl_diff_row) };
	while (matching->view != request->query.view)
		matching++;
	rows->key = matching->key;
	rows->transposed = matching->view == &pl_event_view;

	int err = collect(&request->old, &request->query, (struct collector){ rows, PL_OLD });

	if (!err)
		err = collect(&request->new, &request->query, (struct collector){ rows, PL_NEW });
	if (err)
		return err;
	rows->under_valgrind[PL_OLD] = ran_under_valgrind(old);
	rows->under_valgrind[PL_NEW] = ran_under_valgrind(new);
	rows->lead = find_lead(rows, matching, new);
	rows->sampled_differently = matching->view == &pl_function_view &&
				    (old->sampling.period != new->sampling.period ||
				     strcmp(old->sampling.event, new->sampling.event) != 0);
	return 0;
}

void pl_diff_rows_free(struct pl_diff_rows *rows)
{
	pl_vec_for_each(name, &rows->names.nodes) {
		struct pl_diff_row *row = (*name)->data;

		for (int side = 0; side < PL_NR_SIDES; side++)
			pl_vec_free(&row->sides[side].figures);
	}
	pl_paths_free(&rows->names);
	pl_vec_for_each(column, &rows->columns)
		free(column->name);
	pl_vec_free(&rows->columns);
}

static void add_caveat(struct pl_change *change, const char *old, const char *new)
{
	size_t length = strlen(change->caveat);

	snprintf(change->caveat + length, sizeof(change->caveat) - length, "%s%s%s%s",
		 length ? ", " : "", old, *new ? " against " : "", new);
}

void pl_diff_find_caveat(const struct pl_diff_rows *rows, struct pl_change *change,
			 struct pl_figure old, struct pl_figure new)
{
	static const char *const modes[] = { "both modes", "user mode" };
	static const char *const runs[] = { "a native run", "Valgrind" };
	const struct pl_diff_column *column = change->column;

	if (old.quality != new.quality)
		add_caveat(change, pl_quality_name(old.quality), pl_quality_name(new.quality));
	else if (old.quality == PERFLOOM_PARTIAL)
		add_caveat(change, "both are only lower bounds", "");
	if (column->sides[PL_OLD].user_only != column->sides[PL_NEW].user_only)
		add_caveat(change, modes[column->sides[PL_OLD].user_only],
			   modes[column->sides[PL_NEW].user_only]);
	/* Valgrind distorts all that it does not count itself. */
	if (rows->under_valgrind[PL_OLD] != rows->under_valgrind[PL_NEW] &&
	    old.quality != PERFLOOM_EXACT && new.quality != PERFLOOM_EXACT)
		add_caveat(change, runs[rows->under_valgrind[PL_OLD]],
			   runs[rows->under_valgrind[PL_NEW]]);
	/* The estimates allow for the period, and plain numbers of samples do not. */
	if (rows->sampled_differently && new.quality != PERFLOOM_ESTIMATED)
		add_caveat(change, "sampled at different rates", "");
}

struct pl_change pl_diff_change(const struct pl_diff_rows *rows, const struct pl_path *name,
				size_t column)
{
	const struct pl_diff_row *row = name->data;
	struct pl_change change = { name->name, &rows->columns.items[column], .percent = NAN };
	/* Wide enough for the difference of any two counts to be right. */
	long double values[PL_NR_SIDES];

	for (int side = 0; side < PL_NR_SIDES; side++) {
		bool has_column = change.column->sides[side].present;
		struct pl_figure figure = column < row->sides[side].figures.count ?
						  row->sides[side].figures.items[column] :
						  PL_NO_FIGURE;

		change.present[side] = has_column && row->sides[side].present;
		change.figures[side] = figure;
		values[side] = pl_known(figure)			       ? (long double)figure.value :
			       has_column && !row->sides[side].present ? 0 :
									 NAN;
	}
	if (change.column->kind == PL_ID) {
		change.amount = NAN;
		return change;
	}
	change.amount = (double)(values[PL_NEW] - values[PL_OLD]);
	if (pl_known(change.figures[PL_OLD]) && pl_known(change.figures[PL_NEW])) {
		change.percent = change.amount == 0  ? 0 :
				 values[PL_OLD] == 0 ? INFINITY :
						       (double)(100 * (long double)change.amount /
								values[PL_OLD]);
		pl_diff_find_caveat(rows, &change, change.figures[PL_OLD], change.figures[PL_NEW]);
	}
	return change;
}

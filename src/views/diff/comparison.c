/* Each view fills a table whose format keeps the rows, so the diff needs no list of columns. */
#include "views/diff/comparison.h"

#include <math.h>
#include <string.h>

#include "base/error.h"
#include "views/diff/lines.h"
#include "views/event_columns.h"
#include "views/region_tree.h"

#define MOST_NAMES_FOR_PEOPLE 16 /* of a region's path */

static const struct matching {
	const struct pl_view *view;
	const char *key;  /* The column that names the rows. */
	const char *lead; /* The column that orders them, or NULL if that depends on the events. */
} matchings[] = {
	{ &pl_event_view, "event" },
	{ &pl_process_view, "command" },
	{ &pl_thread_view, "name" },
	{ &pl_region_view, "path", "wall_ns" },
	{ &pl_function_view, "function" },
	{ &pl_kernel_view, "kernel", "total_ns" },
	{ &pl_device_view, "device", "idle_ns" },
	{ &pl_idle_view, "cause", "total_ns" },
	{ &pl_module_view, "module" },
	{ &pl_activity_view, "activity", "wall_ns" },
	{ &pl_line_view, "function" },
};

const struct pl_view *pl_diff_view_at(int index)
{
	return (size_t)index < ARRAY_SIZE(matchings) ? matchings[index].view : NULL;
}

/* The state of the table that one of the two profiles fills. */
struct collector {
	struct pl_comparison *cmp;
	int side;
	size_t last_path; /* The id of the region in the previous row. */
};

static bool is_user_only(const struct pl_table *table, const char *name)
{
	const struct pl_overview *overview = table->overview;
	const struct pl_view *view = table->query->view;

	if (view->of_stacks)
		return overview->sampling.user_only;
	if (pl_starts_with(name, "self_"))
		name += strlen("self_");
	pl_vec_for_each(event,
			view == &pl_region_view ? &overview->region_events : &overview->events)
		if (strcmp(event->name, name) == 0)
			return event->user_only;
	return false;
}

/* Gives the event that a column would count, if it counts one. */
static const char *event_of(const struct pl_table *table, const char *column)
{
	bool is_of_samples = table->query->view->of_stacks &&
			     pl_time_is_of_event(table->query->filter.time) &&
			     (strcmp(column, "self") == 0 || strcmp(column, "total") == 0);

	if (is_of_samples)
		return table->overview->sampling.event;
	return pl_starts_with(column, "self_") ? column + strlen("self_") : column;
}

static bool is_drawn(const struct pl_table *table, const char *column)
{
	return table->query->view->of_stacks && pl_time_is_of_event(table->query->filter.time) &&
	       pl_has_drawn_callers(table->overview) && !pl_starts_with(column, "self");
}

/* Gives the index of the column with this name, which it adds if it is new. */
static int match_column(struct pl_table *table, const struct pl_column *from)
{
	const struct collector *c = table->state;
	uint32_t id = pl_names_add(&c->cmp->column_names, from->name, strlen(from->name));

	if (!id)
		return -ENOMEM;

	struct pl_diff_column added = { pl_names_text(&c->cmp->column_names, id), from->kind,
					from->audience == PL_FOR_ALL, from->of_ranks };

	if (id > c->cmp->columns.count)
		PL_TRY(pl_vec_push(&c->cmp->columns, added));

	struct pl_diff_column *column = &c->cmp->columns.items[id - 1];

	if (!column->sides[c->side].present) {
		column->sides[c->side].user_only = is_user_only(table, from->name);
		column->sides[c->side].is_drawn = is_drawn(table, from->name);
		column->sides[c->side].model =
			pl_model_of(table->overview, event_of(table, from->name) ?: "");
	}
	column->sides[c->side].present = true;
	return (int)id - 1;
}

/* Finds or adds the row with this name. NULL if there is no memory. */
static struct pl_diff_row *match_row(struct pl_comparison *cmp, const char *name)
{
	uint32_t id = pl_names_add(&cmp->row_names, name, strlen(name));

	if (id > cmp->rows.count)
		pl_vec_push(&cmp->rows, (struct pl_diff_row){ pl_names_text(&cmp->row_names, id) });
	return id && id <= cmp->rows.count ? &cmp->rows.items[id - 1] : NULL;
}

/* Regions come depth first, so a row's parent is on the path of the row before it. */
static struct pl_diff_row *match_region(struct collector *c, const char *name, size_t depth)
{
	struct pl_comparison *cmp = c->cmp;
	size_t parent = c->last_path;

	while (parent && cmp->paths.nodes.items[parent - 1]->depth >= depth)
		parent = cmp->paths.nodes.items[parent - 1]->parent;

	const struct pl_path *path = pl_paths_add(&cmp->paths, parent, name, strlen(name));

	if (!path || (path->id > cmp->rows.count &&
		      pl_vec_push(&cmp->rows, (struct pl_diff_row){ path->name }) != 0))
		return NULL;
	c->last_path = path->id;
	return &cmp->rows.items[path->id - 1];
}

/* Combines the figures of two rows that have the same name in one profile. */
static struct pl_figure combine(const struct pl_column *column, struct pl_figure a,
				struct pl_figure b)
{
	struct pl_figure sum = pl_figure_add(a, b);

	if (column->of_ranks || pl_starts_with(column->name, "mean_"))
		return PL_NO_FIGURE;
	if (pl_known(a) && pl_known(b) && pl_starts_with(column->name, "min_"))
		sum.value = pl_min(a.value, b.value);
	if (pl_known(a) && pl_known(b) && pl_starts_with(column->name, "max_"))
		sum.value = pl_max(a.value, b.value);
	return sum;
}

static int keep_figure(struct pl_table *table, struct pl_diff_row *row,
		       const struct pl_column *column, struct pl_figure figure)
{
	const struct collector *c = table->state;
	__typeof__(row->sides[0]) *side = &row->sides[c->side];
	int index = match_column(table, column);

	PL_TRY(index);
	while (side->figures.count <= (size_t)index)
		PL_TRY(pl_vec_push(&side->figures, PL_NO_FIGURE));
	side->figures.items[index] =
		side->present ? combine(column, side->figures.items[index], figure) : figure;
	return 0;
}

static bool is_compared(const struct pl_table *table, size_t i)
{
	const struct pl_column *column = &table->columns.items[i];

	return pl_table_shows(table, i) && !column->is_moment &&
	       (column->kind == PL_COUNT || column->kind == PL_TIME || column->of_ranks);
}

static struct pl_cell cell_in(const struct pl_table *table, const char *column)
{
	for (size_t i = 0; i < table->columns.count; i++)
		if (strcmp(table->columns.items[i].name, column) == 0 && pl_table_shows(table, i))
			return table->cells.items[i];
	return (struct pl_cell){ 0 };
}

static struct pl_diff_row *match_cells(struct collector *c, const struct pl_table *table)
{
	const char *name = cell_in(table, c->cmp->key).text ?: "";

	if (table->query->view == &pl_region_view)
		return match_region(c, cell_in(table, "name").text ?: "",
				    cell_in(table, "depth").figure.value);
	if (!c->cmp->is_by_line)
		return match_row(c->cmp, name);

	struct pl_figure line = cell_in(table, "line").figure;

	return pl_add_diff_line(c->cmp, c->side, name, cell_in(table, "file").text ?: "",
				pl_known(line) ? (uint32_t)line.value : 0,
				(uint32_t)cell_in(table, "line_checksum").figure.value);
}

static int keep_diff_row(struct pl_table *table)
{
	struct collector *c = table->state;
	struct pl_diff_row *row = match_cells(c, table);

	if (!row)
		return -ENOMEM;
	for (size_t i = 0; i < table->columns.count; i++)
		if (is_compared(table, i))
			PL_TRY(keep_figure(table, row, &table->columns.items[i],
					   table->cells.items[i].figure));
	row->sides[c->side].present = true;
	return 0;
}

/* Adds the columns at the end too, since a view with no rows still has them. */
static int keep_columns(struct pl_table *table)
{
	for (size_t i = 0; i < table->columns.count; i++)
		if (is_compared(table, i))
			PL_TRY(match_column(table, &table->columns.items[i]));
	return 0;
}

static int keep_totals(struct pl_table *table)
{
	const struct collector *c = table->state;
	struct pl_diff_row *row = match_row(c->cmp, "");

	if (!row)
		return -ENOMEM;
	pl_vec_for_each(event, &table->overview->events)
		PL_TRY(keep_figure(table, row,
				   &(struct pl_column){ event->name, pl_event_kind(event) },
				   event->total));
	PL_TRY(keep_figure(table, row, &(struct pl_column){ "wall_ns", PL_TIME },
			   pl_measured(table->overview->run.wall_ns)));
	row->sides[c->side].present = true;
	return 0;
}

static int load_side(const struct pl_diff_input *input, const struct pl_query *query,
		     struct collector collector)
{
	static const struct pl_format keeper = {
		"diff",	      PL_FOR_PROGRAMS,	   keep_diff_row,
		keep_columns, .skips_paths = true, .matches_lines = true
	};
	/* Nothing is written to the file. */
	struct pl_outlet outlet = { stdout, &keeper };
	struct pl_table table = { &outlet, pl_profile_overview(input->profile), query->view->name,
				  query, .state = &collector };
	int filled = collector.cmp->transposed ? keep_totals(&table) :
						 query->view->fill(input->profile, &table);
	int err = pl_table_finish(&table, filled);

	return err ? pl_fail(-err, "%s: %s", input->name, perfloom_last_error()) : 0;
}

static size_t find_lead(const struct pl_comparison *cmp, const struct matching *matching,
			const struct pl_overview *overview, enum pl_time time)
{
	const struct pl_event_record *lead =
		&overview->events.items[pl_lead_event(&overview->events)];
	/* Valgrind distorts wall time, so one of its counts orders the regions instead. */
	bool distorted =
		matching->view == &pl_region_view &&
		(lead->total.quality == PERFLOOM_EXACT || *pl_model_of(overview, lead->name));
	const char *name = matching->lead && !distorted ? matching->lead : lead->name;
	char self[256];

	if (matching->view->of_stacks && !matching->lead) {
		snprintf(self, sizeof(self), "self_%s", pl_weight_of(overview, time).column);
		name = self;
	}
	for (size_t i = 0; i < cmp->columns.count; i++)
		if (strcmp(cmp->columns.items[i].name, name) == 0)
			return i;
	return 0;
}

static bool ran_under_valgrind(const struct pl_overview *overview)
{
	pl_vec_for_each(note, &overview->notes)
		if (strcmp(note->topic, "exact") == 0)
			return true;
	return false;
}

int pl_comparison_load(const struct pl_diff_request *request, struct pl_comparison *cmp)
{
	const struct pl_overview *old = pl_profile_overview(request->old.profile),
				 *new = pl_profile_overview(request->new.profile);
	const struct matching *matching = matchings;

	*cmp = (struct pl_comparison){ 0 };
	while (matching->view != request->query.view)
		matching++;
	cmp->key = matching->key;
	cmp->transposed = matching->view == &pl_event_view;
	cmp->is_by_line = matching->view == &pl_line_view;
	PL_TRY(load_side(&request->old, &request->query, (struct collector){ cmp, PL_OLD }));
	PL_TRY(load_side(&request->new, &request->query, (struct collector){ cmp, PL_NEW }));
	cmp->has_all_lines = pl_has_exact_samples(old) && pl_has_exact_samples(new);
	if (cmp->is_by_line)
		PL_TRY(pl_match_diff_lines(cmp));
	cmp->under_valgrind[PL_OLD] = ran_under_valgrind(old);
	cmp->under_valgrind[PL_NEW] = ran_under_valgrind(new);
	cmp->lead = find_lead(cmp, matching, new, request->query.filter.time);
	cmp->sampled_differently =
		matching->view->of_stacks && request->query.filter.time != PL_GPU_TIME &&
		((old->sampling.period != new->sampling.period && !cmp->has_all_lines) ||
		 strcmp(old->sampling.event, new->sampling.event) != 0);
	return 0;
}

void pl_comparison_free(struct pl_comparison *cmp)
{
	pl_vec_for_each(row, &cmp->rows)
		for (int side = 0; side < PL_NR_SIDES; side++)
			pl_vec_free(&row->sides[side].figures);
	pl_vec_free(&cmp->rows);
	pl_vec_free(&cmp->columns);
	pl_names_free(&cmp->row_names);
	pl_names_free(&cmp->column_names);
	pl_paths_free(&cmp->paths);
	pl_map_free(&cmp->lines);
}

/* The place comes first, since a long name is cut. */
static char *name_line(const struct pl_diff_row *row)
{
	uint32_t old = row->sides[PL_OLD].line, number = row->sides[PL_NEW].line ?: old;
	char earlier[32] = "", *name;

	if (old && old != number)
		snprintf(earlier, sizeof(earlier), " (was %u)", old);
	if (!number)
		return strdup(row->name);
	return asprintf(&name, "%s:%u%s in %s", row->file, number, earlier, row->name) < 0 ? NULL :
											     name;
}

char *pl_diff_row_name(const struct pl_comparison *cmp, const struct pl_diff_row *row,
		       enum pl_audience audience)
{
	if (cmp->is_by_line && audience == PL_FOR_PEOPLE)
		return name_line(row);
	if (!cmp->paths.nodes.count)
		return strdup(row->name);
	return pl_path_text(&cmp->paths, cmp->paths.nodes.items[row - cmp->rows.items],
			    audience == PL_FOR_PEOPLE ? MOST_NAMES_FOR_PEOPLE : SIZE_MAX);
}

static void add_caveat(struct pl_change *change, const char *old, const char *new)
{
	size_t length = strlen(change->caveat);

	snprintf(change->caveat + length, sizeof(change->caveat) - length, "%s%s%s%s",
		 length ? ", " : "", old, *new ? " against " : "", new);
}

void pl_diff_find_caveat(const struct pl_comparison *cmp, struct pl_change *change,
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
	/* Valgrind distorts every figure but the exact counts that it takes itself. */
	if (cmp->under_valgrind[PL_OLD] != cmp->under_valgrind[PL_NEW] &&
	    old.quality != PERFLOOM_EXACT && new.quality != PERFLOOM_EXACT)
		add_caveat(change, runs[cmp->under_valgrind[PL_OLD]],
			   runs[cmp->under_valgrind[PL_NEW]]);
	/* An estimate allows for the sampling period, but a plain number of samples does not. */
	if (cmp->sampled_differently && (new.quality != PERFLOOM_ESTIMATED || cmp->has_all_lines))
		add_caveat(change, "sampled at different rates", "");
	if (column->sides[PL_OLD].is_drawn || column->sides[PL_NEW].is_drawn)
		add_caveat(change, "callers are a random draw", "");
}

static void explain_models(struct pl_change *change)
{
	static const char *const sources[] = { "not simulated", "simulated" };
	bool old = *change->column->sides[PL_OLD].model, new = *change->column->sides[PL_NEW].model;

	add_caveat(change, old && new ? "different models" : sources[old],
		   old && new ? "" : sources[new]);
}

struct pl_words pl_word_change(enum pl_column_kind kind, double amount)
{
	/* The largest differences are rounded up to 2^64, which no integer holds. */
	double most = nextafter(0x1p64, 0);
	uint64_t size = isnan(amount) ? 0 : (uint64_t)fmin(fabs(amount), most);
	struct pl_words words = { 0 };

	if (size)
		snprintf(words.text, sizeof(words.text), "%c%.40s", amount < 0 ? '-' : '+',
			 (kind == PL_TIME ? pl_human_time(size) : pl_human_count(size)).text);
	return words;
}

struct pl_change pl_diff_change(const struct pl_comparison *cmp, const struct pl_diff_row *row,
				size_t column)
{
	struct pl_change change = { row, &cmp->columns.items[column], .percent = NAN };
	/* A long double holds any 64-bit count, so the difference of two is not rounded. */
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
	if (pl_mixes_models(change.column))
		explain_models(&change);
	if (change.column->kind == PL_ID || pl_mixes_models(change.column)) {
		change.amount = NAN;
		return change;
	}
	change.amount = (double)(values[PL_NEW] - values[PL_OLD]);
	if (pl_known(change.figures[PL_OLD]) && pl_known(change.figures[PL_NEW])) {
		change.percent = change.amount == 0  ? 0 :
				 values[PL_OLD] == 0 ? INFINITY :
						       (double)(100 * (long double)change.amount /
								values[PL_OLD]);
		pl_diff_find_caveat(cmp, &change, change.figures[PL_OLD], change.figures[PL_NEW]);
	}
	return change;
}

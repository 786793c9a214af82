#include "views/diff/growth.h"

#include <math.h>

#include "base/error.h"
#include "views/markdown.h"

#define MOST_SHOWN 5
/* What has grown by less than this part of the largest rise is not worth a row. */
#define LEAST_PART 0.01
#define WIDEST_EVENT 100

/* A function or a line, with what it has had itself in each run. */
struct rise {
	const char *key; /* The name of the function. Equal names have one address. */
	const struct pl_diff_row *line; /* NULL for a whole function */
	struct pl_figure figures[PL_NR_SIDES];
	bool present[PL_NR_SIDES];
	double amount;
};

struct rises {
	const struct pl_comparison *cmp;
	const struct pl_diff_column *column;
	PL_MAP(struct rise) functions;
	PL_VEC(struct rise) lines;
};

static void free_rises(struct rises *rises)
{
	pl_map_free(&rises->functions);
	pl_vec_free(&rises->lines);
}

static bool has_stacks_of(const struct pl_diff_input *input, const char *event)
{
	struct pl_stack_events events;

	pl_list_stack_events(pl_profile_overview(input->profile), &events);
	return pl_find_stack_event(&events, event);
}

int pl_growth_load(const struct pl_diff_request *request, const char *event,
		   struct pl_growth *growth)
{
	struct pl_diff_request by_line = *request;

	if (growth->is_loaded || !has_stacks_of(&request->old, event) ||
	    !has_stacks_of(&request->new, event))
		return 0;
	growth->is_loaded = true;
	by_line.query.view = &pl_line_view;
	return pl_comparison_load(&by_line, &growth->lines);
}

void pl_growth_free(struct pl_growth *growth)
{
	pl_comparison_free(&growth->lines);
}

static const struct pl_diff_column *find_own_column(const struct pl_comparison *cmp,
						    const char *event)
{
	pl_vec_for_each(column, &cmp->columns)
		if (pl_starts_with(column->name, "self_") &&
		    strcmp(column->name + strlen("self_"), event) == 0 &&
		    column->sides[PL_OLD].present && column->sides[PL_NEW].present)
			return column;
	return NULL;
}

static void add_change(struct rise *rise, const struct pl_change *change)
{
	for (int side = 0; side < PL_NR_SIDES; side++) {
		if (!change->present[side])
			continue;
		rise->figures[side] = rise->present[side] ? pl_figure_add(rise->figures[side],
									  change->figures[side]) :
							    change->figures[side];
		rise->present[side] = true;
	}
	rise->amount += change->amount;
}

/* A line counts only if its function has grown. Else the work has only moved to it from others. */
static int find_rises(struct rises *rises)
{
	const struct pl_comparison *cmp = rises->cmp;
	size_t column = (size_t)(rises->column - cmp->columns.items);

	pl_vec_for_each(row, &cmp->rows) {
		struct pl_change change = pl_diff_change(cmp, row, column);
		struct rise *function = pl_map_get(&rises->functions, row->name);

		if (!function)
			return -ENOMEM;
		if (!isnan(change.amount))
			add_change(function, &change);
	}
	pl_vec_for_each(row, &cmp->rows) {
		struct pl_change change = pl_diff_change(cmp, row, column);
		const struct rise *function = pl_map_find(&rises->functions, row->name);
		struct rise line = { row->name, row };

		add_change(&line, &change);
		if (change.amount > 0 && function->amount > 0 && row->sides[PL_NEW].line)
			PL_TRY(pl_vec_push(&rises->lines, line));
	}
	return 0;
}

static int compare_largest_first(const void *left, const void *right)
{
	const struct rise *a = left, *b = right;

	if (a->amount != b->amount)
		return a->amount > b->amount ? -1 : 1;
	return strcmp(a->key, b->key) ?: (a->line > b->line) - (a->line < b->line);
}

static int put_rise(const struct rises *rises, const struct rise *rise, struct pl_table *table)
{
	enum pl_column_kind kind = rises->column->kind;
	pl_autofree char *name = rise->line ?
					 pl_diff_row_name(rises->cmp, rise->line, PL_FOR_PEOPLE) :
					 strdup(rise->key);
	struct pl_words old = { "" }, change = pl_word_change(kind, rise->amount);

	if (!name)
		return pl_fail_memory();
	if (rise->present[PL_OLD])
		old = pl_human_figure(table->outlet, kind, rise->figures[PL_OLD]);
	pl_table_text(table, change.text);
	pl_table_text(table, old.text);
	pl_table_figure(table, rise->figures[PL_NEW]);
	pl_table_text(table, name);
	return pl_table_end_row(table);
}

/* This sorts the rises in place. */
static int put_table(const struct rises *rises, struct rise *all, size_t count, const char *what,
		     struct pl_outlet *outlet)
{
	const struct pl_column columns[] = {
		{ "change", PL_WORDED },
		{ "old", PL_WORDED },
		{ "new", rises->column->kind },
		{ what, PL_TEXT },
	};
	struct pl_table table = { outlet, NULL, what };
	int err = 0;

	if (count)
		qsort(all, count, sizeof(*all), compare_largest_first);
	if (!count || all->amount <= 0)
		return 0;
	fprintf(outlet->file, "\nThe %ss whose own ", what);
	PL_TRY(pl_put_name(outlet, rises->column->name + strlen("self_"), WIDEST_EVENT));
	fputs(pl_is_markdown(outlet) ? " grew most:\n\n" : " grew most:\n", outlet->file);
	pl_table_columns(&table, columns, ARRAY_SIZE(columns));
	for (size_t i = 0; !err && i < pl_min(count, MOST_SHOWN); i++)
		if (all[i].amount >= LEAST_PART * all->amount)
			err = put_rise(rises, &all[i], &table);
	return pl_table_finish(&table, err);
}

static int put_advice(const char *event, const struct pl_outlet *outlet)
{
	const char *quote = pl_is_markdown(outlet) ? "" : "'";
	char command[WIDEST_EVENT + 32];

	snprintf(command, sizeof(command), "perfloom record --exact -e %.*s", WIDEST_EVENT, event);
	fprintf(outlet->file, "%sTo see which functions and lines grew, take both runs with %s",
		pl_is_markdown(outlet) ? "\n" : "", quote);
	PL_TRY(pl_put_name(outlet, command, sizeof(command)));
	fprintf(outlet->file, "%s.\n", quote);
	return 0;
}

int pl_put_growth(const struct pl_growth *growth, const char *event, struct pl_outlet *outlet)
{
	pl_cleanup(free_rises) struct rises rises = { &growth->lines,
						      find_own_column(&growth->lines, event) };
	/* The limit of --limit is for the table of the diff. */
	struct pl_outlet whole = { outlet->file, outlet->format, outlet->colour };

	if (!rises.column)
		return pl_is_exact_event(event) ? put_advice(event, outlet) : 0;
	PL_TRY(find_rises(&rises));
	PL_TRY(put_table(&rises, rises.functions.items, rises.functions.count, "function", &whole));
	PL_TRY(put_table(&rises, rises.lines.items, rises.lines.count, "line", &whole));
	outlet->marks |= whole.marks;
	return 0;
}

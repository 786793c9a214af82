#include "views/diff/changes.h"

#include <math.h>
#include <string.h>

#include "base/error.h"
#include "views/markdown.h"

#define MARKDOWN_ROWS 10

/* What is sorted by the size of its change: a row with all its figures, or by event one figure. */
struct ranked_row {
	const struct pl_diff_row *row;
	size_t lead; /* The column whose change gives `size`. */
	double size;
};

typedef PL_VEC(struct ranked_row) ranking;

static int compare_largest_first(const void *left, const void *right)
{
	const struct ranked_row *a = left, *b = right;

	if (a->size != b->size)
		return a->size > b->size ? -1 : 1;
	return a->row != b->row ? (a->row < b->row ? -1 : 1) : pl_compare(a->lead, b->lead);
}

/* A figure whose models are mixed has no change to show. One note speaks for all its rows. */
static bool is_notable(const struct pl_change *change)
{
	return change->column->prominent && !pl_mixes_models(change->column) &&
	       (change->amount != 0 || *change->caveat);
}

/* A comment has no room for rows that are as they were, nor for what Valgrind has distorted. */
static bool is_worth_posting(const struct pl_comparison *cmp, const struct ranked_row *entry)
{
	const struct pl_diff_column *lead = &cmp->columns.items[entry->lead];

	if (cmp->transposed)
		return !cmp->under_valgrind[PL_OLD] || !cmp->under_valgrind[PL_NEW] ||
		       lead->is_gated || pl_is_exact_event(lead->name);
	for (size_t i = 0; i < cmp->columns.count; i++) {
		struct pl_change change = pl_diff_change(cmp, entry->row, i);

		if (is_notable(&change))
			return true;
	}
	return entry->size != 0;
}

static int sort_by_change(const struct pl_comparison *cmp, bool is_markdown, ranking *entries)
{
	size_t count = cmp->transposed ? cmp->columns.count : cmp->rows.count;

	for (size_t i = 0; i < count; i++) {
		struct ranked_row entry = { &cmp->rows.items[cmp->transposed ? 0 : i],
					    cmp->transposed ? i : cmp->lead };
		struct pl_change change = pl_diff_change(cmp, entry.row, entry.lead);
		/* Events have different units, so only their percentages can be compared. */
		double size = cmp->transposed ? change.percent : change.amount;

		entry.size = isnan(size) ? -1 : fabs(size);
		if (!is_markdown || is_worth_posting(cmp, &entry))
			PL_TRY(pl_vec_push(entries, entry));
	}
	pl_vec_sort(entries, compare_largest_first);
	return 0;
}

static void put_diff_columns(struct pl_table *table, const struct pl_comparison *cmp)
{
	static const struct pl_column of_lines[] = {
		{ "file", PL_TEXT, PL_FOR_PROGRAMS },
		{ "line", PL_ID, PL_FOR_PROGRAMS },
		{ "old_line", PL_ID, PL_FOR_PROGRAMS },
	};
	static const struct pl_column columns[] = {
		{ "old", PL_COUNT, PL_FOR_PROGRAMS },
		{ "new", PL_COUNT, PL_FOR_PROGRAMS },
		{ "change", PL_ID, PL_FOR_PROGRAMS },
		{ "percent", PL_ID, PL_FOR_PROGRAMS },
		{ "unit", PL_TEXT, PL_FOR_PROGRAMS },
		{ "status", PL_TEXT, PL_FOR_PROGRAMS },
		{ "old", PL_WORDED, PL_FOR_PEOPLE },
		{ "new", PL_WORDED, PL_FOR_PEOPLE },
		{ "change", PL_WORDED, PL_FOR_PEOPLE },
		{ "percent", PL_WORDED, PL_FOR_PEOPLE, "" },
		{ "caveat", PL_TEXT },
	};

	if (!cmp->transposed)
		pl_table_column(table,
				(struct pl_column){ cmp->key, PL_TEXT, .heading = table->view });
	if (cmp->is_by_line)
		pl_table_columns(table, of_lines, ARRAY_SIZE(of_lines));
	pl_table_column(table,
			(struct pl_column){ cmp->transposed ? cmp->key : "figure", PL_TEXT });
	pl_table_columns(table, columns, ARRAY_SIZE(columns));
}

static const char *status_of(const struct pl_change *change)
{
	const struct pl_figure old = change->figures[PL_OLD], new = change->figures[PL_NEW];

	return pl_mixes_models(change->column)	? "incomparable" :
	       !change->present[PL_OLD]		? "new" :
	       !change->present[PL_NEW]		? "gone" :
	       !pl_known(old) || !pl_known(new) ? "unknown" :
	       old.value != new.value		? "changed" :
						  "same";
}

static void put_change(struct pl_table *table, const struct pl_comparison *cmp,
		       const struct pl_change *change, const char *name)
{
	enum pl_column_kind kind = change->column->kind;
	struct pl_words sides[PL_NR_SIDES] = { 0 }, amount = pl_word_change(kind, change->amount),
			percent = { 0 };

	for (int side = 0; side < PL_NR_SIDES; side++)
		if (change->present[side])
			sides[side] = pl_human_figure(table->outlet, kind, change->figures[side]);
	if (isfinite(change->percent) && change->amount != 0)
		snprintf(percent.text, sizeof(percent.text), "%+.2f%%", change->percent);
	if (!cmp->transposed)
		pl_table_text(table, name);
	if (cmp->is_by_line) {
		pl_table_text(table, *change->row->file ? change->row->file : NULL);
		pl_table_number(table, change->row->sides[PL_NEW].line ?: PERFLOOM_UNKNOWN);
		pl_table_number(table, change->row->sides[PL_OLD].line ?: PERFLOOM_UNKNOWN);
	}
	pl_table_text(table, change->column->name);
	pl_table_figure(table, change->figures[PL_OLD]);
	pl_table_figure(table, change->figures[PL_NEW]);
	pl_table_real(table, change->amount);
	pl_table_real(table, change->percent);
	pl_table_text(table, kind == PL_TIME ? "ns" : "");
	pl_table_text(table, status_of(change));
	pl_table_text(table, sides[PL_OLD].text);
	pl_table_text(table, sides[PL_NEW].text);
	pl_table_text(table, amount.text);
	pl_table_text(table,
		      *percent.text || isinf(change->percent) ? percent.text : status_of(change));
	pl_table_text(table, *change->caveat ? change->caveat : NULL);
	pl_table_end_row(table);
}

/* Programs get every figure. People get the lead, the prominent changes and the ranks' spread. */
static void put_changes(struct pl_table *table, const struct pl_comparison *cmp,
			const struct ranked_row *entry)
{
	bool for_programs = table->outlet->format->audience == PL_FOR_PROGRAMS;
	struct pl_change change = pl_diff_change(cmp, entry->row, entry->lead);
	pl_autofree char *name = pl_diff_row_name(cmp, entry->row, table->outlet->format->audience);

	if (!name)
		table->error = pl_fail_memory();
	put_change(table, cmp, &change, name);
	for (size_t i = 0; !cmp->transposed && i < cmp->columns.count; i++) {
		change = pl_diff_change(cmp, entry->row, i);
		if (i == entry->lead || (!change.present[PL_OLD] && !change.present[PL_NEW]))
			continue;
		if (for_programs || change.column->of_ranks || is_notable(&change))
			put_change(table, cmp, &change,
				   for_programs || table->outlet->format->links_rows ? name : NULL);
	}
}

int pl_put_changes(const struct pl_diff_request *request, const struct pl_comparison *cmp,
		   struct pl_outlet *outlet, void *state)
{
	struct pl_table table = { outlet,
				  NULL,
				  request->query.view->name,
				  &request->query,
				  .old = pl_profile_overview(request->old.profile),
				  .new = pl_profile_overview(request->new.profile),
				  .state = state };
	size_t limit = outlet->limit					  ?:
			       pl_is_markdown(outlet) && !cmp->transposed ? MARKDOWN_ROWS :
									    SIZE_MAX;
	pl_autovec ranking entries = { 0 };

	/* --limit counts rows here, but the table would apply it to their lines. */
	outlet->limit = 0;
	table.error = sort_by_change(cmp, pl_is_markdown(outlet), &entries);
	put_diff_columns(&table, cmp);
	for (size_t i = 0; !table.error && i < entries.count && i < limit; i++)
		put_changes(&table, cmp, &entries.items[i]);
	table.nr_skipped = pl_minus(entries.count, limit);
	return pl_table_finish(&table, 0);
}

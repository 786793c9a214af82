/* The table of a diff: a line for each figure of each row. */
#include <math.h>
#include <string.h>

#include "base/error.h"
#include "views/diff/gate.h"
#include "views/human.h"

/* By event, each figure is ranked by itself. Else a row stays together, behind its lead. */
struct entry {
	const struct pl_path *name;
	size_t lead;
	double size;
};

typedef PL_VEC(struct entry) entry_list;

static int compare_largest_first(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;

	if (a->size != b->size)
		return a->size > b->size ? -1 : 1;
	return a->name != b->name ? pl_compare(a->name->id, b->name->id) :
				    pl_compare(a->lead, b->lead);
}

static int rank(const struct pl_diff_rows *rows, entry_list *entries)
{
	size_t count = rows->transposed ? rows->columns.count : rows->names.nodes.count;

	for (size_t i = 0; i < count; i++) {
		struct entry entry = { rows->names.nodes.items[rows->transposed ? 0 : i],
				       rows->transposed ? i : rows->lead };
		struct pl_change change = pl_diff_change(rows, entry.name, entry.lead);
		/* Events have different units. */
		double size = rows->transposed ? change.percent : change.amount;

		entry.size = isnan(size) ? -1 : fabs(size);
		if (pl_vec_push(entries, entry) != 0)
			return pl_fail_memory();
	}
	pl_vec_sort(entries, compare_largest_first);
	return 0;
}

static void put_columns(struct pl_table *table, const struct pl_diff_rows *rows)
{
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
		{ "", PL_WORDED, PL_FOR_PEOPLE },
		{ "caveat", PL_TEXT },
	};

	if (!rows->transposed)
		pl_table_column(table,
				(struct pl_column){ rows->key, PL_TEXT, .heading = table->view });
	pl_table_column(table,
			(struct pl_column){ rows->transposed ? rows->key : "figure", PL_TEXT });
	pl_table_columns(table, columns, ARRAY_SIZE(columns));
}

static const char *status_of(const struct pl_change *change)
{
	const struct pl_figure old = change->figures[PL_OLD], new = change->figures[PL_NEW];

	return !change->present[PL_OLD]		? "new" :
	       !change->present[PL_NEW]		? "gone" :
	       !pl_known(old) || !pl_known(new) ? "unknown" :
	       old.value != new.value		? "changed" :
						  "same";
}

static struct pl_words word_amount(const struct pl_change *change)
{
	/* The largest differences are rounded up to 2^64, which no integer holds. */
	double most = nextafter(0x1p64, 0);
	uint64_t size = isnan(change->amount) ? 0 : (uint64_t)fmin(fabs(change->amount), most);
	struct pl_words words = { 0 };

	if (size)
		snprintf(words.text, sizeof(words.text), "%c%.40s", change->amount < 0 ? '-' : '+',
			 (change->column->kind == PL_TIME ? pl_human_time(size) :
							    pl_human_count(size))
				 .text);
	return words;
}

static void put_line(struct pl_table *table, const struct pl_diff_rows *rows,
		     const struct pl_change *change, bool named)
{
	enum pl_column_kind kind = change->column->kind;
	struct pl_words sides[PL_NR_SIDES] = { 0 }, amount = word_amount(change), percent = { 0 };

	for (int side = 0; side < PL_NR_SIDES; side++)
		if (change->present[side])
			sides[side] = pl_human_figure(table->outlet, kind, change->figures[side]);
	if (isfinite(change->percent) && change->amount != 0)
		snprintf(percent.text, sizeof(percent.text), "%+.2f%%", change->percent);
	if (!rows->transposed)
		pl_table_text(table, named ? change->row : NULL);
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

/* People get the lead, what has changed among the figures of their reports, and the ranks. */
static void put_entry(struct pl_table *table, const struct pl_diff_rows *rows,
		      const struct entry *entry)
{
	bool for_programs = table->outlet->format->audience == PL_FOR_PROGRAMS;
	struct pl_change change = pl_diff_change(rows, entry->name, entry->lead);

	put_line(table, rows, &change, true);
	for (size_t i = 0; !rows->transposed && i < rows->columns.count; i++) {
		change = pl_diff_change(rows, entry->name, i);
		if (i == entry->lead || (!change.present[PL_OLD] && !change.present[PL_NEW]))
			continue;
		if (for_programs || change.column->of_ranks ||
		    (change.column->prominent && (change.amount != 0 || *change.caveat)))
			put_line(table, rows, &change, for_programs);
	}
}

static int put_table(const struct pl_diff_request *request, const struct pl_diff_rows *rows,
		     struct pl_outlet *outlet)
{
	struct pl_table table = { outlet,
				  NULL,
				  request->query.view->name,
				  &request->query,
				  .old = pl_profile_overview(request->old.profile),
				  .new = pl_profile_overview(request->new.profile) };
	size_t limit = outlet->limit ? outlet->limit : SIZE_MAX;
	entry_list entries = { 0 };

	/* The table would count lines. */
	outlet->limit = 0;
	table.error = rank(rows, &entries);
	put_columns(&table, rows);
	for (size_t i = 0; !table.error && i < entries.count && i < limit; i++)
		put_entry(&table, rows, &entries.items[i]);
	table.nr_skipped = pl_minus(entries.count, limit);
	pl_vec_free(&entries);

	int err = pl_table_finish(&table);

	if (!err && outlet->format->audience == PL_FOR_PEOPLE)
		pl_put_legend(outlet);
	if (!err && (fflush(outlet->file) != 0 || ferror(outlet->file)))
		err = pl_fail_errno("cannot write the report");
	return err;
}

/* A run that has crashed, or lost records, can look like an improvement. */
static void warn_about(const struct pl_overview *overview, const char *which,
		       const struct pl_outlet *remarks)
{
	const struct pl_run_record *run = &overview->run;
	char text[64];

	if (run->signal != PERFLOOM_UNKNOWN ||
	    (run->exit_code && run->exit_code != PERFLOOM_UNKNOWN)) {
		bool killed = run->signal != PERFLOOM_UNKNOWN;

		snprintf(text, sizeof(text), "The %s run %s %d.", which,
			 killed ? "was killed by signal" : "exited with status",
			 (int)(killed ? run->signal : run->exit_code));
		pl_put_paragraph(remarks, PL_YELLOW, "Note: ", text);
	}
	snprintf(text, sizeof(text), "Lost in the %s run: ", which);
	pl_vec_for_each(note, &overview->notes)
		if (note->is_loss)
			pl_put_paragraph(remarks, PL_RED, text, note->text);
}

/* So can a job of which a file is missing. */
static void warn_about_ranks(const struct pl_diff_request *request, const struct pl_outlet *remarks)
{
	uint64_t old = pl_max(pl_profile_overview(request->old.profile)->nr_ranks, 1),
		 new = pl_max(pl_profile_overview(request->new.profile)->nr_ranks, 1);
	char text[160];

	if (old == new)
		return;
	snprintf(text, sizeof(text), "The old run has %s rank%s, and the new one %s.",
		 pl_human_count(old).text, old == 1 ? "" : "s", pl_human_count(new).text);
	pl_put_paragraph(remarks, PL_YELLOW, "Note: ", text);
}

/* What is gated is shown, and the first of them ranks the rows. */
static int feature_gates(const struct pl_diff_request *request, struct pl_diff_rows *rows)
{
	pl_vec_for_each(gate, &request->gates) {
		int column = pl_gate_column(request, rows, gate);

		if (column < 0)
			return column;
		rows->columns.items[column].prominent = true;
		if (gate == request->gates.items)
			rows->lead = (size_t)column;
	}
	return 0;
}

int pl_diff(const struct pl_diff_request *request, struct pl_outlet *outlet,
	    struct pl_outlet *remarks, bool *regressed)
{
	struct pl_diff_rows rows;
	int err = pl_diff_rows_load(request, &rows);

	*regressed = false;
	if (!err)
		err = feature_gates(request, &rows);
	if (!err)
		err = put_table(request, &rows, outlet);
	if (!err) {
		warn_about(pl_profile_overview(request->old.profile), "old", remarks);
		warn_about(pl_profile_overview(request->new.profile), "new", remarks);
		warn_about_ranks(request, remarks);
	}
	for (size_t i = 0; !err && i < request->gates.count; i++)
		err = pl_gate_judge(request, &rows, &request->gates.items[i], remarks, regressed);
	pl_diff_rows_free(&rows);
	return err;
}

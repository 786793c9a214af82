#include "views/diff/gate.h"

#include <math.h>

#include "base/error.h"
#include "base/spelling.h"
#include "views/human.h"

#define WIDEST_NAME 200

/* The judging of all rows against one gate. */
struct trial {
	const struct pl_diff_request *request;
	const struct pl_comparison *cmp;
	const struct pl_diff_gate *gate;
	struct pl_outlet *remarks;
	struct pl_figure largest; /* The largest old figure in the gate's column. */
	size_t nr_judged, nr_regressed;
};

static const char *input_name(const struct pl_diff_request *request, bool old)
{
	return old ? request->old.name : request->new.name;
}

static const struct pl_diff_column *find_column(const struct pl_comparison *cmp, const char *name)
{
	pl_vec_for_each(column, &cmp->columns)
		if (pl_same_name(column->name, name))
			return column;
	return NULL;
}

static int fail_unknown_figure(const struct pl_comparison *cmp, const char *figure,
			       const char *view)
{
	struct pl_suggestion suggestion = { .typed = figure };

	pl_vec_for_each(column, &cmp->columns)
		pl_suggestion_offer(&suggestion, column->name);
	if (suggestion.best)
		return pl_fail(ENOENT, "neither profile has '%s' by %s; did you mean '%s'?", figure,
			       view, suggestion.best);
	return pl_fail(
		ENOENT,
		"neither profile has '%s' by %s; count it with -e, or choose another view with --by",
		figure, view);
}

int pl_diff_gate_column(const struct pl_diff_request *request, const struct pl_comparison *cmp,
			const struct pl_diff_gate *gate)
{
	const struct pl_diff_column *column = find_column(cmp, gate->figure);
	const char *view = request->query.view->name;

	if (!column && gate->alias)
		column = find_column(cmp, gate->alias);
	if (!column)
		return fail_unknown_figure(cmp, gate->figure, view);
	if (column->kind == PL_ID)
		return pl_fail(EINVAL, "cannot judge %s: it is a label, and no amount",
			       column->name);
	if (!column->sides[PL_OLD].present || !column->sides[PL_NEW].present)
		return pl_fail(ENOENT, "%s has no '%s' by %s; %s",
			       input_name(request, column->sides[PL_NEW].present), column->name,
			       view,
			       column->of_ranks ? "that takes several ranks" :
						  "count it in both runs, with -e");
	return (int)(column - cmp->columns.items);
}

static void put_regression(const struct trial *t, const struct pl_change *change)
{
	struct pl_outlet *remarks = t->remarks;
	enum pl_column_kind kind = change->column->kind;
	pl_autofree char *name = pl_diff_row_name(t->cmp, change->row, PL_FOR_PEOPLE);
	FILE *out = remarks->file;

	pl_set_style(remarks, PL_RED);
	fputs("Regression: ", out);
	pl_set_style(remarks, PL_PLAIN);
	pl_put_printable(remarks, change->column->name, WIDEST_NAME);
	if (!t->cmp->transposed) {
		fputs(" of '", out);
		pl_put_printable(remarks, name ?: change->row->name, WIDEST_NAME);
		fputc('\'', out);
	}
	if (change->present[PL_OLD])
		fprintf(out, " rose from %s to ",
			pl_human_figure(remarks, kind, change->figures[PL_OLD]).text);
	else
		fputs(" is new, with ", out);
	fputs(pl_human_figure(remarks, kind, change->figures[PL_NEW]).text, out);
	if (isfinite(change->percent))
		fprintf(out, ", by %.2f%%", change->percent);
	fprintf(out, "; the limit is %g%%%s\n", t->gate->percent,
		change->present[PL_OLD] ? "" : " of the largest old row");
}

static int fail_to_judge(const struct trial *t, const struct pl_change *change, const char *reason,
			 const char *detail)
{
	pl_autofree char *name = pl_diff_row_name(t->cmp, change->row, PL_FOR_PEOPLE);
	bool named = !t->cmp->transposed;

	return pl_fail(EINVAL, "cannot judge %s%s%.80s%s: %s%s", change->column->name,
		       named ? " of '" : "", name ?: change->row->name, named ? "'" : "", reason,
		       detail);
}

/*
 * A new row has no old figure to rise from, so it is compared with the largest old one. Then much
 * work cannot pass by changing its name, while a small new row does not fail the gate.
 */
static int judge_row(struct trial *t, struct pl_change change)
{
	bool is_new = !change.present[PL_OLD];
	struct pl_figure base = is_new ? t->largest : change.figures[PL_OLD];

	if (!change.present[PL_NEW])
		return 0;
	if (!pl_known(base) || !pl_known(change.figures[PL_NEW]))
		return fail_to_judge(t, &change, "it is unknown in ",
				     input_name(t->request, !pl_known(base)));
	if (is_new)
		pl_diff_find_caveat(t->cmp, &change, base, change.figures[PL_NEW]);
	if (*change.caveat && !t->request->allow_mixed)
		return fail_to_judge(t, &change, change.caveat,
				     "; --allow-mixed compares them all the same");
	t->nr_judged++;
	if (100 * change.amount > t->gate->percent * (double)base.value) {
		t->nr_regressed++;
		put_regression(t, &change);
	}
	return 0;
}

int pl_diff_gate_judge(const struct pl_diff_request *request, const struct pl_comparison *cmp,
		       const struct pl_diff_gate *gate, struct pl_outlet *remarks, bool *regressed)
{
	struct trial t = { request, cmp, gate, remarks, PL_NO_FIGURE };
	int column = pl_diff_gate_column(request, cmp, gate);

	if (column < 0)
		return column;
	pl_vec_for_each(row, &cmp->rows) {
		struct pl_figure old = pl_diff_change(cmp, row, (size_t)column).figures[PL_OLD];

		if (pl_known(old) && (!pl_known(t.largest) || old.value > t.largest.value))
			t.largest = old;
	}
	pl_vec_for_each(row, &cmp->rows)
		PL_TRY(judge_row(&t, pl_diff_change(cmp, row, (size_t)column)));
	if (!t.nr_judged)
		return pl_fail(ENOENT, "cannot judge %s: %s has no %s", gate->figure,
			       request->new.name, request->query.view->name);
	if (t.nr_regressed) {
		*regressed = true;
		return 0;
	}
	fputs("Passed: ", remarks->file);
	pl_put_printable(remarks, cmp->columns.items[column].name, WIDEST_NAME);
	fprintf(remarks->file, " rose by no more than %g%%\n", gate->percent);
	return 0;
}

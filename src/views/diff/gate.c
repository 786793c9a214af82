#include "views/diff/gate.h"

#include <math.h>

#include "base/error.h"
#include "base/spelling.h"
#include "views/human.h"
#include "views/markdown.h"

#define WIDEST_NAME 200
#define MOST_IN_MARKDOWN 5

/* The judging of all rows against one gate. */
struct trial {
	const struct pl_diff_request *request;
	const struct pl_comparison *cmp;
	struct pl_verdict *verdict;
	struct pl_figure largest; /* The largest old figure in the gate's column. */
	size_t nr_judged;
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
	if (100 * change.amount > t->verdict->gate->percent * (double)base.value)
		return pl_vec_push(&t->verdict->regressions, change);
	return 0;
}

static int fail_on_models(const struct pl_diff_request *request,
			  const struct pl_diff_column *column)
{
	const char *old = column->sides[PL_OLD].model, *new = column->sides[PL_NEW].model;

	if (*old && *new)
		return pl_fail(
			EINVAL,
			"cannot judge %s: the runs have different models; take both with the same --caches. %s has %s; %s has %s",
			column->name, request->old.name, old, request->new.name, new);
	return pl_fail(
		EINVAL,
		"cannot judge %s: it is simulated in %s, and not in %s; take both with --exact, or neither",
		column->name, input_name(request, *old), input_name(request, !*old));
}

static int compare_largest_first(const void *left, const void *right)
{
	const struct pl_change *a = left, *b = right;

	return (a->amount < b->amount) - (a->amount > b->amount) ?:
		       (a->row > b->row) - (a->row < b->row);
}

int pl_diff_gate_judge(const struct pl_diff_request *request, const struct pl_comparison *cmp,
		       const struct pl_diff_gate *gate, struct pl_verdict *verdict)
{
	struct trial t = { request, cmp, verdict, PL_NO_FIGURE };
	int column = pl_diff_gate_column(request, cmp, gate);

	if (column < 0)
		return column;
	*verdict = (struct pl_verdict){ gate, &cmp->columns.items[column] };
	if (pl_mixes_models(verdict->column))
		return fail_on_models(request, verdict->column);
	pl_vec_for_each(row, &cmp->rows) {
		struct pl_figure old = pl_diff_change(cmp, row, (size_t)column).figures[PL_OLD];

		if (pl_known(old) && (!pl_known(t.largest) || old.value > t.largest.value))
			t.largest = old;
	}
	pl_vec_for_each(row, &cmp->rows)
		PL_TRY(judge_row(&t, pl_diff_change(cmp, row, (size_t)column)));
	pl_vec_sort(&verdict->regressions, compare_largest_first);
	if (!t.nr_judged)
		return pl_fail(ENOENT, "cannot judge %s: %s has no %s", gate->figure,
			       request->new.name, request->query.view->name);
	return 0;
}

static int put_start(const struct pl_verdict *verdict, const struct pl_outlet *outlet)
{
	bool has_failed = verdict->regressions.count;

	fputs(pl_is_markdown(outlet) ? "- " : "", outlet->file);
	pl_set_style(outlet, has_failed ? PL_RED : PL_PLAIN);
	fputs(has_failed ? "Regression: " : "Passed: ", outlet->file);
	pl_set_style(outlet, PL_PLAIN);
	return pl_put_name(outlet, verdict->column->name, WIDEST_NAME);
}

static int put_regression(const struct pl_comparison *cmp, const struct pl_verdict *verdict,
			  const struct pl_change *change, struct pl_outlet *outlet)
{
	enum pl_column_kind kind = change->column->kind;
	pl_autofree char *name = pl_diff_row_name(cmp, change->row, PL_FOR_PEOPLE);
	const char *quote = pl_is_markdown(outlet) ? "" : "'";
	FILE *out = outlet->file;

	PL_TRY(put_start(verdict, outlet));
	if (!cmp->transposed) {
		fprintf(out, " of %s", quote);
		PL_TRY(pl_put_name(outlet, name ?: change->row->name, WIDEST_NAME));
		fputs(quote, out);
	}
	if (change->present[PL_OLD])
		fprintf(out, " rose from %s to ",
			pl_human_figure(outlet, kind, change->figures[PL_OLD]).text);
	else
		fputs(" is new, with ", out);
	fputs(pl_human_figure(outlet, kind, change->figures[PL_NEW]).text, out);
	if (isfinite(change->percent))
		fprintf(out, ", by %.2f%%", change->percent);
	fprintf(out, "; the limit is %g%%%s\n", verdict->gate->percent,
		change->present[PL_OLD] ? "" : " of the largest old row");
	return 0;
}

int pl_put_verdict(const struct pl_comparison *cmp, const struct pl_verdict *verdict,
		   struct pl_outlet *outlet)
{
	size_t count = verdict->regressions.count;
	size_t shown = pl_is_markdown(outlet) ? pl_min(count, MOST_IN_MARKDOWN) : count;

	for (size_t i = 0; i < shown; i++)
		PL_TRY(put_regression(cmp, verdict, &verdict->regressions.items[i], outlet));
	if (shown < count)
		fprintf(outlet->file, "- And %s more.\n", pl_human_count(count - shown).text);
	if (count)
		return 0;
	PL_TRY(put_start(verdict, outlet));
	fprintf(outlet->file, " rose by no more than %g%%\n", verdict->gate->percent);
	return 0;
}

/* A diff from start to end: the comparison, the gates, and what is said about them. */
#include <string.h>

#include "base/error.h"
#include "base/memstream.h"
#include "views/diff/changes.h"
#include "views/diff/gate.h"
#include "views/diff/growth.h"
#include "views/markdown.h"

#define MOST_BYTES_OF_NOTES 4000 /* in Markdown */
#define WIDEST_ERROR 600

struct outcome {
	const struct pl_diff_request *request;
	struct pl_comparison cmp;
	PL_VEC(struct pl_verdict) verdicts;
	struct pl_growth growth;
	bool has_regressed;
};

static void free_outcome(struct outcome *o)
{
	pl_vec_for_each(verdict, &o->verdicts)
		pl_vec_free(&verdict->regressions);
	pl_vec_free(&o->verdicts);
	pl_growth_free(&o->growth);
	pl_comparison_free(&o->cmp);
}

/* A run that has crashed, or lost records, can look like an improvement. */
static void warn_about_run(const struct pl_overview *overview, const char *which,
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

/* A job that lacks the file of one of its ranks can look like an improvement. */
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

static void warn_about_models(const struct pl_comparison *cmp, const struct pl_outlet *remarks)
{
	pl_vec_for_each(column, &cmp->columns) {
		const char *old = column->sides[PL_OLD].model, *new = column->sides[PL_NEW].model;
		char text[768];

		if (!pl_mixes_models(column))
			continue;
		snprintf(text, sizeof(text),
			 "Simulated events are not compared, as the runs do not share a model. "
			 "Old: %.300s. New: %.300s.",
			 *old ? old : "none", *new ? new : "none");
		pl_put_paragraph(remarks, PL_YELLOW, "Note: ", text);
		return;
	}
}

static void put_warnings(const struct outcome *o, const struct pl_outlet *remarks)
{
	warn_about_run(pl_profile_overview(o->request->old.profile), "old", remarks);
	warn_about_run(pl_profile_overview(o->request->new.profile), "new", remarks);
	warn_about_ranks(o->request, remarks);
	warn_about_models(&o->cmp, remarks);
}

/* Makes each gate's column prominent, and lets the first gate's column order the rows. */
static int feature_gates(const struct pl_diff_request *request, struct pl_comparison *cmp)
{
	pl_vec_for_each(gate, &request->gates) {
		int column = pl_diff_gate_column(request, cmp, gate);

		if (column < 0)
			return column;
		cmp->columns.items[column].prominent = cmp->columns.items[column].is_gated = true;
		if (gate == request->gates.items)
			cmp->lead = (size_t)column;
	}
	return 0;
}

static int compare(const struct pl_diff_request *request, struct pl_comparison *cmp)
{
	PL_TRY(pl_check_view(request->query.view,
			     pl_profile_overview(request->new.profile)->window));
	return pl_comparison_load(request, cmp);
}

int pl_diff_table(const struct pl_diff_request *request, struct pl_outlet *outlet, void *state)
{
	pl_cleanup(pl_comparison_free) struct pl_comparison cmp = { 0 };

	PL_TRY(compare(request, &cmp));
	return pl_put_changes(request, &cmp, outlet, state);
}

bool pl_diff_shares_event(const struct pl_diff_request *request, const char *event)
{
	const struct pl_overview *old = pl_profile_overview(request->old.profile),
				 *new = pl_profile_overview(request->new.profile);
	struct pl_stack_events events;

	pl_list_stack_events(old, &events);
	for (size_t i = 0; i < events.count; i++)
		if (strcmp(events.items[i].name, event) == 0)
			return strcmp(pl_model_of(old, event), pl_model_of(new, event)) == 0;
	return false;
}

int pl_diff_choose_event(const struct pl_diff_request *request)
{
	struct pl_stack_events events;

	pl_list_stack_events(pl_profile_overview(request->new.profile), &events);
	for (size_t i = 0; i < events.count; i++)
		if (pl_diff_shares_event(request, events.items[i].name))
			return pl_choose_stack_event(request->old.profile, events.items[i].name) ?:
				       pl_choose_stack_event(request->new.profile,
							     events.items[i].name);
	return 0;
}

/* In the other views, the verdict itself says where the regression is. */
static bool needs_explaining(const struct outcome *o, const struct pl_verdict *verdict)
{
	return o->cmp.transposed && verdict->regressions.count;
}

/* Adds a verdict, which is the last. */
static int judge(struct outcome *o, const struct pl_diff_gate *gate)
{
	PL_TRY(pl_vec_push(&o->verdicts, (struct pl_verdict){ 0 }));

	struct pl_verdict *verdict = &o->verdicts.items[o->verdicts.count - 1];

	PL_TRY(pl_diff_gate_judge(o->request, &o->cmp, gate, verdict));
	o->has_regressed |= verdict->regressions.count > 0;
	return needs_explaining(o, verdict) ?
		       pl_growth_load(o->request, verdict->column->name, &o->growth) :
		       0;
}

static int put_explanations(const struct outcome *o, struct pl_outlet *outlet)
{
	pl_vec_for_each(verdict, &o->verdicts)
		if (needs_explaining(o, verdict))
			PL_TRY(pl_put_growth(&o->growth, verdict->column->name, outlet));
	return 0;
}

static int put_table_first(struct outcome *o, struct pl_outlet *outlet, struct pl_outlet *remarks)
{
	PL_TRY(pl_put_changes(o->request, &o->cmp, outlet, NULL));
	if (outlet->format->audience == PL_FOR_PEOPLE)
		pl_put_legend(outlet);
	PL_TRY(pl_flush_file(outlet->file, "the report"));
	if (outlet->format->audience == PL_FOR_PEOPLE)
		pl_put_window(remarks, pl_profile_overview(o->request->new.profile));
	put_warnings(o, remarks);
	pl_vec_for_each(gate, &o->request->gates) {
		PL_TRY(judge(o, gate));
		PL_TRY(pl_put_verdict(&o->cmp, &o->verdicts.items[o->verdicts.count - 1], remarks));
	}
	return put_explanations(o, remarks);
}

/*
 * The notes are those of a terminal, in a block of code. Each of their lines starts with a label of
 * ours or is indented by one, so none can end the block.
 */
static int put_notes_as_code(const struct outcome *o, const struct pl_outlet *outlet)
{
	pl_autofree char *text = NULL;
	size_t size;
	struct pl_outlet notes = { open_memstream(&text, &size), .marks = outlet->marks };

	if (!notes.file)
		return pl_fail_memory();
	pl_put_window(&notes, pl_profile_overview(o->request->new.profile));
	put_warnings(o, &notes);
	pl_put_legend(&notes);
	PL_TRY(pl_close_memstream(notes.file, &text));

	const char *start = text + (*text == '\n');
	const char *last = memrchr(start, '\n', pl_min(strlen(start), MOST_BYTES_OF_NOTES));

	if (last)
		fprintf(outlet->file, "\n```text\n%.*s\n%s```\n", (int)(last - start), start,
			last[1] ? "...\n" : "");
	return 0;
}

/* Nothing is written until all gates have been judged, so the heading is never taken back. */
static int put_verdicts_first(struct outcome *o, struct pl_outlet *outlet)
{
	pl_vec_for_each(gate, &o->request->gates)
		PL_TRY(judge(o, gate));
	fprintf(outlet->file, "### perfloom: %s\n%s",
		o->has_regressed  ? "regression" :
		o->verdicts.count ? "passed" :
				    "changes",
		o->verdicts.count ? "\n" : "");
	pl_vec_for_each(verdict, &o->verdicts)
		if (verdict->regressions.count)
			PL_TRY(pl_put_verdict(&o->cmp, verdict, outlet));
	pl_vec_for_each(verdict, &o->verdicts)
		if (!verdict->regressions.count)
			PL_TRY(pl_put_verdict(&o->cmp, verdict, outlet));
	fputc('\n', outlet->file);
	PL_TRY(pl_put_changes(o->request, &o->cmp, outlet, NULL));
	PL_TRY(put_explanations(o, outlet));
	PL_TRY(put_notes_as_code(o, outlet));
	return pl_flush_file(outlet->file, "the report");
}

void pl_diff_put_trouble(const struct pl_outlet *outlet)
{
	if (!pl_is_markdown(outlet))
		return;
	fputs("### perfloom: no verdict\n\n", outlet->file);
	pl_put_name(outlet, perfloom_last_error(), WIDEST_ERROR);
	fputc('\n', outlet->file);
}

int pl_diff(const struct pl_diff_request *request, struct pl_outlet *outlet,
	    struct pl_outlet *remarks, bool *regressed)
{
	pl_cleanup(free_outcome) struct outcome o = { request };

	PL_TRY(compare(request, &o.cmp));
	PL_TRY(feature_gates(request, &o.cmp));
	PL_TRY(pl_is_markdown(outlet) ? put_verdicts_first(&o, outlet) :
					put_table_first(&o, outlet, remarks));
	*regressed = o.has_regressed;
	return 0;
}

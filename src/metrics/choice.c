#include "metrics/choice.h"

#include <stdio.h>

#include "base/error.h"
#include "base/memstream.h"
#include "base/spelling.h"
#include "counters/plan.h"
#include "events/exact.h"
#include "metrics/formula.h"
#include "metrics/table.h"

/* The result of trying one recipe. */
struct attempt {
	pl_event_list events;
	char *formula; /* with the names that those events have in a profile */
	bool all_parse;
};

static void free_attempt(struct attempt *attempt)
{
	pl_vec_free(&attempt->events);
	free(attempt->formula);
}

static bool has_word(const char *words, const char *name)
{
	char word[64];

	for (size_t length; (length = strcspn(words, " ")); words += length + !!words[length]) {
		snprintf(word, sizeof(word), "%.*s", (int)length, words);
		if (pl_same_name(word, name))
			return true;
	}
	return false;
}

static bool is_for_this_cpu(const struct pl_metric_recipe *recipe)
{
	const struct pl_preset_cpu *cpu = pl_preset_cpu_find();

	return recipe->formula &&
	       (!recipe->cpus[0] || recipe->cpus[0] == cpu || recipe->cpus[1] == cpu);
}

static int parse_words(char *words, pl_event_list *events, FILE *out)
{
	for (char *word; (word = strsep(&words, " "));) {
		bool is_event = pl_formula_word_is_event(word);

		if (is_event)
			PL_TRY(pl_event_list_parse(word, events));
		fprintf(out, "%s%s", is_event ? events->items[events->count - 1].name : word,
			words ? " " : "");
	}
	return 0;
}

static int parse_recipe(const struct pl_metric_recipe *recipe, struct attempt *attempt)
{
	pl_autofree char *words = strdup(recipe->formula);
	size_t size;
	FILE *out = words ? open_memstream(&attempt->formula, &size) : NULL;

	if (!out)
		return pl_fail_memory();

	int err = parse_words(words, &attempt->events, out);

	return pl_close_memstream(out, &attempt->formula) ?: err;
}

/* Gives the advice to use --exact, if that can count all of the events. */
static const char *exact_hint(const pl_event_list *events)
{
	const char *hint = "";

	pl_vec_for_each(event, events)
		if (!*(hint = pl_exact_hint(event->name)))
			break;
	return hint;
}

/* A metric of an estimate would only show what that assumes, so none is accepted. */
static int try_recipe(const struct pl_metric_recipe *recipe, struct attempt *attempt)
{
	pl_cleanup(pl_plan_free) struct pl_plan plan = { 0 };

	PL_TRY(parse_recipe(recipe, attempt));
	attempt->all_parse = true;
	pl_vec_for_each(event, &attempt->events) {
		if (pl_exact_mode() && !pl_counter_is_exact(&event->terms[0].counter))
			return pl_fail(
				EINVAL,
				"--exact runs the program under Valgrind, which has no true count of '%s'",
				event->name);
		PL_TRY(pl_plan_add(&plan, event, PL_ESTIMATES_NEVER));
	}
	return 0;
}

/* Two ways of spelling may give one name, and then `name=` would have a metric use the wrong one.
 */
static int add_event(pl_event_list *events, const struct pl_event *event)
{
	pl_vec_for_each(known, events) {
		if (strcmp(known->name, event->name) != 0)
			continue;
		if (strcmp(known->spelling, event->spelling) == 0)
			return 0;
		return pl_fail(EINVAL, "a metric needs the name '%s', which '%s' has taken",
			       event->name, known->spelling);
	}
	if (events->count == PERFLOOM_MAX_EVENTS)
		return pl_fail(E2BIG, "more than %d events", PERFLOOM_MAX_EVENTS);
	return pl_vec_push(events, *event);
}

static int adopt(const struct pl_metric *metric, struct attempt *attempt,
		 struct pl_metric_choice *choice, pl_event_list *events)
{
	struct pl_metric_record record = { choice->metrics.count + 1, metric->name, metric->unit,
					   attempt->formula };

	PL_TRY(pl_strings_add(&choice->formulas, pl_steal(&attempt->formula)));
	pl_vec_for_each(event, &attempt->events)
		PL_TRY(add_event(events, event));
	return pl_vec_push(&choice->metrics, record);
}

/* Gives -ENOENT if the machine lacks it. The reason is that of the recipe that has come furthest.
 */
static int add_metric(const struct pl_metric *metric, struct pl_metric_choice *choice,
		      pl_event_list *events)
{
	char reason[1024] = "";
	bool reason_is_final = false;

	pl_vec_for_each(chosen, &choice->metrics)
		if (chosen->name == metric->name)
			return 0;
	for (size_t i = 0; i < PL_MAX_RECIPES; i++) {
		pl_cleanup(free_attempt) struct attempt attempt = { 0 };

		if (!is_for_this_cpu(&metric->recipes[i]))
			continue;

		int err = try_recipe(&metric->recipes[i], &attempt);

		if (!err)
			return adopt(metric, &attempt, choice, events);
		if (err == -ENOMEM || err == -EMFILE)
			return err;
		if (!*reason || (attempt.all_parse && !reason_is_final))
			snprintf(reason, sizeof(reason), ": %s%s", perfloom_last_error(),
				 attempt.all_parse ? exact_hint(&attempt.events) : "");
		reason_is_final |= attempt.all_parse;
	}
	return pl_fail(ENOENT, "cannot work out '%s', which takes %s%s", metric->name,
		       metric->needs, reason);
}

static bool has_recipe_for_this_cpu(const struct pl_metric *metric)
{
	for (size_t i = 0; i < PL_MAX_RECIPES; i++)
		if (is_for_this_cpu(&metric->recipes[i]))
			return true;
	return false;
}

static int fail_unknown(const char *name)
{
	struct pl_suggestion suggestion = { .typed = name };

	for (size_t i = 0; pl_metric_at(i); i++)
		pl_suggestion_offer(&suggestion, pl_metric_at(i)->name);
	pl_suggestion_offer(&suggestion, "topdown");
	pl_suggestion_offer(&suggestion, "cache");
	pl_suggestion_offer(&suggestion, "intensity");
	if (suggestion.best)
		return pl_fail(EINVAL, "unknown metric '%s'; did you mean '%s'?", name,
			       suggestion.best);
	return pl_fail(
		EINVAL,
		"unknown metric '%s'; the main ones are ipc, flops, cache, memory-bandwidth, topdown and energy, and 'perfloom list metric' shows all that work here",
		name);
}

static int add_set(const char *name, struct pl_metric_choice *choice, pl_event_list *events)
{
	size_t before = choice->left_out.count;
	const struct pl_metric *metric;
	bool has_any = false;

	for (size_t i = 0; (metric = pl_metric_at(i)); i++) {
		if (!has_word(metric->sets, name) || !has_recipe_for_this_cpu(metric))
			continue;

		int err = add_metric(metric, choice, events);

		has_any |= !err;
		PL_TRY(err == -ENOENT ?
			       pl_strings_add(&choice->left_out, strdup(perfloom_last_error())) :
			       err);
	}
	if (has_any)
		return 0;
	return choice->left_out.count > before ?
		       pl_fail(ENOENT, "%s", choice->left_out.items[before]) :
		       fail_unknown(name);
}

static int add_named(const char *name, struct pl_metric_choice *choice, pl_event_list *events)
{
	const struct pl_metric *metric;

	for (size_t i = 0; (metric = pl_metric_at(i)); i++)
		if (pl_same_name(name, metric->name) || has_word(metric->aliases, name))
			return add_metric(metric, choice, events);
	return add_set(name, choice, events);
}

int pl_metrics_choose(const char *names, struct pl_metric_choice *choice, pl_event_list *events)
{
	pl_autofree char *copy = strdup(names);

	if (!copy)
		return pl_fail_memory();
	if (!names[strspn(names, "," PL_BLANKS)])
		return pl_fail(EINVAL, "the list of metrics is empty");
	for (char *rest = copy, *name; (name = strsep(&rest, "," PL_BLANKS));)
		if (*name)
			PL_TRY(add_named(name, choice, events));
	return 0;
}

void pl_metric_choice_free(struct pl_metric_choice *choice)
{
	pl_vec_free(&choice->metrics);
	pl_strings_free(&choice->formulas);
	pl_strings_free(&choice->left_out);
}

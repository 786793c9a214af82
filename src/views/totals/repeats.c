#include "views/totals/repeats.h"

#include <math.h>

#include "base/error.h"
#include "views/event_columns.h"
#include "views/metric_columns.h"

/* This is Welford's method, which loses no digits to the difference of two large sums. */
static void add_number(struct pl_repeated *repeated, double number, enum perfloom_quality quality)
{
	double distance = number - repeated->mean;

	if (isnan(number))
		return;
	repeated->min = repeated->nr_runs ? fmin(repeated->min, number) : number;
	repeated->max = repeated->nr_runs ? fmax(repeated->max, number) : number;
	repeated->mean += distance / (double)++repeated->nr_runs;
	repeated->squares += distance * (number - repeated->mean);
	repeated->quality = pl_worse(repeated->quality, quality);
}

static void add_figure(struct pl_repeated *repeated, struct pl_figure figure)
{
	add_number(repeated, pl_known(figure) ? (double)figure.value : NAN, figure.quality);
}

static void add_metrics(struct pl_repeats *repeats, const struct pl_totals *totals)
{
	pl_event_records events = pl_totals_events(totals);

	for (size_t i = 0; i < repeats->metrics.count; i++) {
		struct pl_metric_value value = pl_metric_evaluate(totals->metrics.items[i].formula,
								  &events, NULL, totals->wall_ns);

		add_number(&repeats->metrics.items[i], value.number, value.quality);
	}
}

static int keep_text(struct pl_repeats *repeats, const char **text)
{
	PL_TRY(pl_strings_add(&repeats->names, strdup(*text)));
	*text = repeats->names.items[repeats->names.count - 1];
	return 0;
}

static int keep_events(struct pl_repeats *repeats, const struct pl_totals *totals)
{
	repeats->first = *totals;
	for (size_t i = 0; i < totals->count; i++) {
		PL_TRY(keep_text(repeats, &repeats->first.events[i].name));
		PL_TRY(keep_text(repeats, &repeats->first.events[i].unit));
	}
	while (repeats->metrics.count < totals->metrics.count)
		PL_TRY(pl_vec_push(&repeats->metrics, (struct pl_repeated){ 0 }));
	return 0;
}

int pl_repeats_add(struct pl_repeats *repeats, const struct pl_totals *totals)
{
	const struct pl_totals *first = &repeats->first;

	if (!repeats->wall_ns.nr_runs && keep_events(repeats, totals) != 0)
		return pl_fail_memory();
	for (size_t i = 0; i < pl_max(first->count, totals->count); i++)
		if (first->count != totals->count ||
		    strcmp(first->events[i].name, totals->events[i].name) != 0)
			return pl_fail(EAGAIN,
				       "a run could not count the same events as the first");
	add_figure(&repeats->wall_ns, pl_measured(totals->wall_ns));
	add_metrics(repeats, totals);
	for (size_t i = 0; i < totals->count; i++) {
		const struct pl_coverage *coverage = &totals->coverage[i];

		add_figure(&repeats->events[i].total, totals->events[i].total);
		if (coverage->enabled_ns == PERFLOOM_UNKNOWN)
			continue;
		add_figure(&repeats->events[i].enabled_ns, pl_measured(coverage->enabled_ns));
		add_figure(&repeats->events[i].running_ns, pl_measured(coverage->running_ns));
	}
	return 0;
}

void pl_repeats_free(struct pl_repeats *repeats)
{
	pl_strings_free(&repeats->names);
	pl_vec_free(&repeats->metrics);
}

/* Gives a number that follows from the quantity, and so has its quality. NAN is unknown. */
static struct pl_figure figure_of(const struct pl_repeated *repeated, double number)
{
	return repeated->nr_runs && isfinite(number) ?
		       (struct pl_figure){ (uint64_t)llround(number), repeated->quality } :
		       PL_NO_FIGURE;
}

/* The standard deviation of a sample, which takes two runs. */
static double deviation_of(const struct pl_repeated *repeated)
{
	return repeated->nr_runs > 1 ? sqrt(repeated->squares / (double)(repeated->nr_runs - 1)) :
				       NAN;
}

static double error_of(const struct pl_repeated *repeated)
{
	double deviation = deviation_of(repeated);

	return deviation > 0 ? deviation / sqrt((double)repeated->nr_runs) / repeated->mean :
			       deviation;
}

void pl_repeats_means(const struct pl_repeats *repeats, struct pl_totals *means, double *errors)
{
	*means = repeats->first;
	means->wall_ns = figure_of(&repeats->wall_ns, repeats->wall_ns.mean).value;
	for (size_t i = 0; i < means->count; i++) {
		const struct pl_repeated *total = &repeats->events[i].total,
					 *enabled = &repeats->events[i].enabled_ns,
					 *running = &repeats->events[i].running_ns;

		means->events[i].total = figure_of(total, total->mean);
		means->coverage[i].enabled_ns = figure_of(enabled, enabled->mean).value;
		means->coverage[i].running_ns = figure_of(running, running->mean).value;
		errors[i] = error_of(total);
	}
}

/* What a row is about. */
struct subject {
	const char *name, *unit;
	bool is_metric, user_only, of_cpus;
	const char *rate; /* in words, or NULL */
};

/* A small count keeps its fraction, without which a rare event would have a mean of 0. */
static struct pl_words word(struct pl_table *table, const struct subject *subject,
			    const struct pl_repeated *repeated, double number)
{
	enum pl_column_kind kind =
		pl_event_kind(&(struct pl_event_record){ .unit = subject->unit });
	struct pl_figure figure = figure_of(repeated, number);

	if (subject->is_metric)
		return pl_human_metric(table->outlet, subject->unit,
				       (struct pl_metric_value){ number, repeated->quality });

	struct pl_words words = pl_human_figure(table->outlet, kind, figure);

	if (kind == PL_COUNT && pl_known(figure) && number < 100 && !pl_is_whole(number))
		snprintf(words.text, sizeof(words.text), "%s%.*f", pl_quality_mark(figure.quality),
			 number < 1 ? 2 : 1, number);
	return words;
}

static void put_row(struct pl_table *table, const struct subject *subject,
		    const struct pl_repeated *repeated)
{
	const double numbers[] = { repeated->mean, deviation_of(repeated), repeated->min,
				   repeated->max };
	struct pl_words words[ARRAY_SIZE(numbers)], error = { "" };

	pl_table_text(table, subject->name);
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++) {
		double number = repeated->nr_runs ? numbers[i] : NAN;

		words[i] = word(table, subject, repeated, number);
		pl_table_rated_real(table,
				    subject->is_metric ? number : round(number * 1000) / 1000,
				    repeated->quality);
	}
	pl_table_figure(table, figure_of(repeated, error_of(repeated) * PL_RATIO_ONE));
	pl_table_number(table, repeated->nr_runs);
	pl_table_text(table, subject->unit);
	pl_table_number(table, subject->user_only);

	if (isfinite(error_of(repeated)))
		snprintf(error.text, sizeof(error.text), "%.2f%%", 100 * error_of(repeated));
	pl_table_text(table, words[0].text);
	pl_table_text(table, error.text);
	for (size_t i = 1; i < ARRAY_SIZE(numbers); i++)
		pl_table_text(table, words[i].text);
	pl_table_text(table, subject->rate);
	pl_table_text(table,
		      pl_scope_remark(table->overview, subject->of_cpus, subject->user_only));
	pl_table_end_row(table);
}

/* Words the rate that follows from the means, or else gives a unit that the numbers lack. */
static const char *word_rate(struct pl_table *table, const struct pl_totals *means, size_t index)
{
	pl_event_records events = pl_totals_events(means);
	const struct pl_event_record *event = &means->events[index];
	size_t other;
	const struct pl_rate *rate = pl_find_rate(&events, index, &other);
	struct pl_figure ratio = pl_ratio(event->total, rate ? means->events[other].total :
							       pl_measured(means->wall_ns));

	if (!pl_known(ratio) || !(rate || pl_event_kind(event) == PL_TIME))
		return *event->unit && pl_event_kind(event) == PL_COUNT ? event->unit : NULL;
	return pl_table_keep(
		table, "%s %s",
		pl_human_figure(table->outlet, rate ? rate->kind : PL_RATIO, ratio).text,
		rate	       ? rate->phrase :
		means->of_cpus ? "CPUs counted" :
				 "CPUs busy");
}

int pl_put_repeats(const struct pl_repeats *repeats, const struct pl_overview *overview,
		   struct pl_outlet *outlet)
{
	static const struct pl_column columns[] = {
		{ "event", PL_TEXT },
		{ "mean", PL_COUNT, PL_FOR_PROGRAMS },
		{ "stddev", PL_COUNT, PL_FOR_PROGRAMS },
		{ "min", PL_COUNT, PL_FOR_PROGRAMS },
		{ "max", PL_COUNT, PL_FOR_PROGRAMS },
		{ "relative_error", PL_RATIO, PL_FOR_PROGRAMS },
		{ "runs", PL_ID, PL_FOR_PROGRAMS },
		{ "unit", PL_TEXT, PL_FOR_PROGRAMS },
		{ "user_only", PL_ID, PL_FOR_PROGRAMS },
		{ "mean", PL_WORDED, PL_FOR_PEOPLE },
		{ "+-", PL_WORDED, PL_FOR_PEOPLE },
		{ "stddev", PL_WORDED, PL_FOR_PEOPLE },
		{ "min", PL_WORDED, PL_FOR_PEOPLE },
		{ "max", PL_WORDED, PL_FOR_PEOPLE },
		{ "", PL_TEXT, PL_FOR_PEOPLE },
		{ "", PL_TEXT, PL_FOR_PEOPLE },
	};
	struct pl_overview of_means = *overview;
	struct pl_table table = { outlet, &of_means, "repeat" };
	double errors[PERFLOOM_MAX_EVENTS];
	struct pl_totals means;

	pl_repeats_means(repeats, &means, errors);
	of_means.events = pl_totals_events(&means);
	of_means.run.wall_ns = means.wall_ns;
	pl_table_columns(&table, columns, ARRAY_SIZE(columns));
	for (size_t i = 0; i < means.count; i++) {
		const struct pl_event_record *event = &means.events[i];

		put_row(&table,
			&(struct subject){ event->name, event->unit, false, event->user_only,
					   event->of_cpus, word_rate(&table, &means, i) },
			&repeats->events[i].total);
	}
	for (size_t i = 0; i < repeats->metrics.count; i++) {
		const struct pl_metric_record *metric = &means.metrics.items[i];
		struct pl_metric_value value = pl_metric_of_run(&of_means, metric);

		put_row(&table,
			&(struct subject){ metric->name, metric->unit, true, value.user_only,
					   value.of_cpus },
			&repeats->metrics.items[i]);
	}
	put_row(&table, &(struct subject){ "elapsed", "ns" }, &repeats->wall_ns);
	return pl_table_finish(&table, 0);
}

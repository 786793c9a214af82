/* The view by metric, and the columns that metrics add to other views. */
#include <math.h>

#include "views/event_columns.h"
#include "views/metric_columns.h"
#include "views/view.h"

struct pl_words pl_human_metric(struct pl_outlet *outlet, const char *unit,
				struct pl_metric_value value)
{
	static const char *const prefixes[] = { "u", "m", "", "k", "M", "G", "T", "P", "E" };
	const char *mark = pl_quality_mark(value.quality);
	struct pl_words words = { "-" };
	double number = value.number;
	size_t step = 2;

	if (isnan(number))
		return words;
	outlet->marks |= 1U << value.quality;
	if (!*unit || strcmp(unit, "fraction") == 0) {
		snprintf(words.text, sizeof(words.text), *unit ? "%s%.1f%%" : "%s%.2f", mark,
			 *unit ? 100 * number : number);
		return words;
	}
	/* People compare an intensity with a machine's balance, and neither takes a prefix. */
	if (strcmp(unit, "FLOP/B") == 0) {
		snprintf(words.text, sizeof(words.text), "%s%.*f %s", mark,
			 (number < 0.9995) + (number < 9.995) + (number < 99.95), number, unit);
		return words;
	}
	for (; number >= 999.5 && step + 1 < ARRAY_SIZE(prefixes); step++)
		number /= 1000;
	for (; number > 0 && number < 1 && step; step--)
		number *= 1000;
	snprintf(words.text, sizeof(words.text), "%s%.*f %s%s", mark,
		 (number < 9.995) + (number < 99.95), number, prefixes[step],
		 strcmp(unit, "bytes/s") == 0 ? "B/s" : unit);
	return words;
}

void pl_metric_columns(struct pl_table *table, const pl_metric_records *metrics)
{
	pl_vec_for_each(metric, metrics) {
		pl_table_column(table,
				(struct pl_column){ metric->name, PL_RATIO, PL_FOR_PROGRAMS });
		pl_table_column(table,
				(struct pl_column){ metric->name, PL_WORDED, PL_FOR_PEOPLE });
	}
}

void pl_metric_cells(struct pl_table *table, const struct pl_metric_record *metric,
		     struct pl_metric_value value)
{
	pl_table_rated_real(table, value.number, value.quality);
	if (table->outlet->format->audience == PL_FOR_PROGRAMS || isnan(value.number))
		pl_table_text(table, NULL);
	else
		pl_table_text(
			table,
			pl_table_keep(table, "%s",
				      pl_human_metric(table->outlet, metric->unit, value).text));
}

struct pl_metric_value pl_metric_of_run(const struct pl_overview *overview,
					const struct pl_metric_record *metric)
{
	return pl_metric_evaluate(metric->formula, &overview->events, NULL, overview->run.wall_ns);
}

static int fill_metrics(struct pl_profile *profile, struct pl_table *table)
{
	static const struct pl_column columns[] = {
		{ "metric", PL_TEXT },
		{ "value", PL_RATIO, PL_FOR_PROGRAMS },
		{ "unit", PL_TEXT, PL_FOR_PROGRAMS },
		{ "user_only", PL_ID, PL_FOR_PROGRAMS },
		{ "of_cpus", PL_ID, PL_FOR_PROGRAMS },
		{ "formula", PL_TEXT, PL_FOR_PROGRAMS },
		{ "value", PL_WORDED, PL_FOR_PEOPLE },
		{ "", PL_TEXT, PL_FOR_PEOPLE },
	};

	pl_table_columns(table, columns, ARRAY_SIZE(columns));
	pl_vec_for_each(metric, &table->overview->metrics) {
		struct pl_metric_value value = pl_metric_of_run(table->overview, metric);
		struct pl_words words = pl_human_metric(table->outlet, metric->unit, value);

		pl_table_text(table, metric->name);
		pl_table_rated_real(table, value.number, value.quality);
		pl_table_text(table, metric->unit);
		pl_table_number(table, value.user_only);
		pl_table_number(table, value.of_cpus);
		pl_table_text(table, metric->formula);
		pl_table_text(table, words.text);
		pl_table_text(table,
			      pl_scope_remark(table->overview, value.of_cpus, value.user_only));
		pl_table_end_row(table);
	}
	return table->error;
}

const struct pl_view pl_metric_view = {
	"metric",
	fill_metrics,
	.how_to_get = "Choose some with -M, as in 'perfloom stat -M ipc'.",
};

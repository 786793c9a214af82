#include "views/totals/perf_lines.h"

#include <inttypes.h>
#include <math.h>

#include "base/clock.h"
#include "metrics/formula.h"
#include "views/event_columns.h"
#include "views/human.h"

/* The last two fields of a line. */
struct remark {
	char number[32];
	const char *unit;
};

/* The words that perf has for a rate, where they are not ours. */
static const char *unit_of_rate(const struct pl_rate *rate)
{
	static const char *const units[][2] = {
		{ "instructions", "insn per cycle" },
		{ "branch-misses", "of all branches" },
		{ "cache-misses", "of all cache refs" },
		{ "L1-dcache-load-misses", "of all L1-dcache accesses" },
		{ "LLC-load-misses", "of all LL-cache accesses" },
		{ "dTLB-load-misses", "of all dTLB cache accesses" },
		{ "stalled-cycles-frontend", "frontend cycles idle" },
		{ "stalled-cycles-backend", "backend cycles idle" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(units); i++)
		if (strcmp(units[i][0], rate->numerator) == 0)
			return units[i][1];
	return rate->phrase;
}

static struct remark make_remark(double number, int decimals, const char *unit)
{
	struct remark remark = { "", "" };

	if (isfinite(number)) {
		snprintf(remark.number, sizeof(remark.number), "%.*f", decimals, number);
		remark.unit = unit;
	}
	return remark;
}

static double divide(struct pl_figure numerator, struct pl_figure denominator)
{
	return pl_known(pl_ratio(numerator, denominator)) ?
		       (double)numerator.value / (double)denominator.value :
		       NAN;
}

static struct remark per_cpu_second(const struct pl_totals *totals, struct pl_figure figure)
{
	static const char *const units[] = { "/sec", "K/sec", "M/sec", "G/sec" };
	double rate = NAN;
	size_t step = 0;

	for (size_t i = totals->count; i--;)
		if (pl_event_kind(&totals->events[i]) == PL_TIME)
			rate = divide(figure, totals->events[i].total) * NS_PER_S;
	for (; rate > 1000 && step + 1 < ARRAY_SIZE(units); step++)
		rate /= 1000;
	return make_remark(rate, 3, units[step]);
}

/* No field of perf's can say that a count is an estimate or a lower bound, so the last one does. */
static struct remark remark_on(const struct pl_totals *totals, size_t index)
{
	const struct pl_event_record *event = &totals->events[index];
	pl_event_records events = pl_totals_events(totals);
	size_t other;
	const struct pl_rate *rate = pl_find_rate(&events, index, &other);

	if (!pl_known(event->total))
		return (struct remark){ "", "" };
	if (event->total.quality > PERFLOOM_SCALED)
		return (struct remark){ "", pl_quality_name(event->total.quality) };
	if (rate)
		return make_remark(divide(event->total, totals->events[other].total) *
					   (rate->kind == PL_PERCENT ? 100 : 1),
				   strcmp(rate->phrase, "GHz") == 0 ? 3 : 2, unit_of_rate(rate));
	if (pl_event_kind(event) == PL_TIME)
		return make_remark(divide(event->total, pl_measured(totals->wall_ns)), 3,
				   "CPUs utilized");
	return *event->unit ? (struct remark){ "", "" } : per_cpu_second(totals, event->total);
}

/* Our counts are whole numbers of a small unit, where perf's have a fraction of a larger one. */
struct unit {
	const char *ours, *perfs;
	double size;
};

static const struct unit *find_unit(const char *name)
{
	static const struct unit units[] = {
		{ "ns", "msec", 1e6 },
		{ "uJ", "Joules", 1e6 },
		{ "bytes", "MiB", 1 << 20 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(units); i++)
		if (strcmp(units[i].ours, name) == 0)
			return &units[i];
	return NULL;
}

static void put_count(const struct pl_perf_lines *lines, const struct pl_event_record *event,
		      bool is_lacking)
{
	const struct unit *unit = find_unit(event->unit);

	if (!pl_known(event->total))
		fputs(is_lacking ? "<not supported>" : "<not counted>", lines->file);
	else if (unit)
		fprintf(lines->file, "%.2f", (double)event->total.value / unit->size);
	else
		fprintf(lines->file, "%" PRIu64, event->total.value);
	fprintf(lines->file, "%s%s", lines->separator, unit ? unit->perfs : event->unit);
}

/* As in perf, a count that has had to leave out the kernel gains the modifier that says so. */
static void put_name(const struct pl_perf_lines *lines, const struct pl_event_record *event)
{
	const char *name = event->name;

	pl_vec_for_each(alias, &lines->aliases)
		if (strcmp(alias->name, event->name) == 0)
			name = alias->typed;

	const char *modifiers = strrchr(name, '/') ?: strrchr(name, ':');

	fprintf(lines->file, "%s%s", lines->separator, name);
	if (event->user_only && !(modifiers && strchr(modifiers, 'u')))
		fputs(modifiers && *modifiers == '/' ? "u" : ":u", lines->file);
}

static void put_coverage(const struct pl_perf_lines *lines, struct pl_coverage coverage)
{
	const char *separator = lines->separator;

	if (coverage.enabled_ns == PERFLOOM_UNKNOWN)
		fprintf(lines->file, "%s%s", separator, separator);
	else
		fprintf(lines->file, "%s%" PRIu64 "%s%.2f", separator, coverage.running_ns,
			separator,
			coverage.running_ns < coverage.enabled_ns ?
				100.0 * (double)coverage.running_ns / (double)coverage.enabled_ns :
				100.0);
}

static void put_time(const struct pl_perf_lines *lines, uint64_t end_ns)
{
	if (end_ns)
		fprintf(lines->file, "%6llu.%09llu%s", end_ns / NS_PER_S, end_ns % NS_PER_S,
			lines->separator);
}

/* As in perf, a metric has a line with only the last two fields. */
static void put_metrics(const struct pl_perf_lines *lines, const struct pl_totals *totals,
			uint64_t end_ns, size_t nr_empty_fields)
{
	pl_event_records events = pl_totals_events(totals);

	pl_vec_for_each(metric, &totals->metrics) {
		struct pl_metric_value value =
			pl_metric_evaluate(metric->formula, &events, NULL, totals->wall_ns);

		put_time(lines, end_ns);
		for (size_t i = 0; i < nr_empty_fields; i++)
			fputs(lines->separator, lines->file);
		if (isfinite(value.number))
			fprintf(lines->file, "%.*f", value.number < 1000 ? 4 : 0, value.number);
		fprintf(lines->file, "%s%s", lines->separator, metric->name);
		if (isfinite(value.number) && value.quality > PERFLOOM_SCALED)
			fprintf(lines->file, " (%s)", pl_quality_name(value.quality));
		fputc('\n', lines->file);
	}
}

void pl_put_perf_lines(const struct pl_perf_lines *lines, const struct pl_totals *totals,
		       uint64_t end_ns, const double *errors)
{
	const char *separator = lines->separator;
	FILE *out = lines->file;

	for (size_t i = 0; i < totals->count; i++) {
		struct remark remark = remark_on(totals, i);
		bool is_lacking = totals->coverage[i].is_lacking;

		put_time(lines, end_ns);
		put_count(lines, &totals->events[i], is_lacking);
		put_name(lines, &totals->events[i]);
		if (errors)
			fputs(separator, out);
		if (errors && (is_lacking || isfinite(errors[i])))
			fprintf(out, "%.2f%%", is_lacking ? 0 : 100 * errors[i]);
		put_coverage(lines, totals->coverage[i]);
		fprintf(out, "%s%s%s%s\n", separator, remark.number, separator, remark.unit);
	}
	put_metrics(lines, totals, end_ns, errors ? 6 : 5);
}

void pl_put_perf_comment(const struct pl_perf_lines *lines, const char *label, const char *text)
{
	fprintf(lines->file, "# %s", label);
	pl_put_printable(&(struct pl_outlet){ .file = lines->file }, text, SIZE_MAX);
	fputc('\n', lines->file);
}

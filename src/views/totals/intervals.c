#include "views/totals/intervals.h"

#include "base/clock.h"
#include "views/event_columns.h"
#include "views/metric_columns.h"

#define COUNT_WIDTH 14
#define OTHER_WIDTH 10

/* A little of each total comes only with the end of the run. More than this part needs saying. */
static bool has_much_untimed(uint64_t untimed, struct pl_figure part, enum pl_column_kind kind)
{
	return untimed > part.value / 10 + (kind == PL_TIME ? 2 * NS_PER_MS : 16);
}

/* A total that is scaled may fall. Its intervals are then 0 until it has caught up. */
static struct pl_figure take_figure(struct pl_figure *so_far, struct pl_figure total)
{
	if (!pl_known(total))
		return PL_NO_FIGURE;

	/* The difference of two lower bounds is no bound. */
	struct pl_figure part = { pl_minus(total.value, so_far->value),
				  so_far->value && so_far->quality == PERFLOOM_PARTIAL ?
					  PERFLOOM_ESTIMATED :
					  total.quality };

	*so_far = (struct pl_figure){ so_far->value + part.value, total.quality };
	return part;
}

static void take_coverage(struct pl_coverage *so_far, struct pl_coverage *part)
{
	if (part->enabled_ns == PERFLOOM_UNKNOWN)
		return;
	part->enabled_ns = pl_minus(part->enabled_ns, so_far->enabled_ns);
	part->running_ns = pl_minus(part->running_ns, so_far->running_ns);
	so_far->enabled_ns += part->enabled_ns;
	so_far->running_ns += part->running_ns;
}

void pl_take_interval(struct pl_intervals *intervals, const struct pl_totals *totals,
		      struct pl_totals *part)
{
	struct pl_totals *so_far = &intervals->so_far;

	*part = *totals;
	part->wall_ns = pl_minus(totals->wall_ns, so_far->wall_ns);
	for (size_t i = 0; i < totals->count; i++) {
		struct pl_event_record *event = &part->events[i];

		event->total = take_figure(&so_far->events[i].total, event->total);
		take_coverage(&so_far->coverage[i], &part->coverage[i]);
		if (so_far->wall_ns && pl_known(event->total) &&
		    has_much_untimed(part->coverage[i].untimed, event->total,
				     pl_event_kind(event))) {
			event->total.quality = PERFLOOM_ESTIMATED;
			intervals->has_untimed = true;
		}
	}
	so_far->wall_ns += part->wall_ns;
}

static const char *heading_of(const struct pl_column *column)
{
	return column->heading ?: column->name;
}

static int width_of(const struct pl_column *column)
{
	return (int)pl_max(strlen(heading_of(column)),
			   column->kind == PL_COUNT ? COUNT_WIDTH : OTHER_WIDTH);
}

static void put_headings(const struct pl_table *table)
{
	pl_set_style(table->outlet, PL_BOLD);
	for (size_t i = 0; i < table->columns.count; i++)
		if (pl_table_shows(table, i))
			fprintf(table->outlet->file, "  %*s", width_of(&table->columns.items[i]),
				heading_of(&table->columns.items[i]));
	pl_set_style(table->outlet, PL_PLAIN);
	fputc('\n', table->outlet->file);
}

static int put_live_row(struct pl_table *table)
{
	if (!table->nr_rows)
		put_headings(table);
	for (size_t i = 0; i < table->columns.count; i++) {
		const struct pl_column *column = &table->columns.items[i];
		const struct pl_cell *cell = &table->cells.items[i];

		if (pl_table_shows(table, i))
			fprintf(table->outlet->file, "  %*s", width_of(column),
				cell->text ?:
					pl_human_figure(table->outlet, column->kind, cell->figure)
						.text);
	}
	fputc('\n', table->outlet->file);
	return 0;
}

static int finish_live(struct pl_table *table)
{
	return 0;
}

/* The usual table for people waits for its last row. This one has columns of a fixed width. */
static const struct pl_format live_format = { "table", PL_FOR_PEOPLE, put_live_row, finish_live };

static void declare_columns(struct pl_interval_table *self, const struct pl_totals *part)
{
	static const struct pl_column times[] = {
		{ "time", PL_WORDED, PL_FOR_PEOPLE },
		{ "start_ns", PL_ID, PL_FOR_PROGRAMS },
		{ "end_ns", PL_ID, PL_FOR_PROGRAMS },
	};
	struct pl_table *table = &self->table;

	if (self->outlet.format == &pl_text_format)
		self->outlet.format = &live_format;
	*table = (struct pl_table){ &self->outlet, &self->of_metrics, "interval" };
	self->of_metrics.metrics = part->metrics;
	self->first = *part;
	pl_table_columns(table, times, ARRAY_SIZE(times));
	for (size_t i = 0; i < part->count; i++) {
		struct pl_event_record *event = &self->first.events[i];

		event->name = pl_table_keep(table, "%s", event->name);
		event->unit = pl_table_keep(table, "%s", event->unit);
		pl_table_column(table,
				(struct pl_column){ event->name, pl_event_kind(event),
						    part->coverage[i].is_lacking ? PL_FOR_PROGRAMS :
										   PL_FOR_ALL });
		/* With no name, it is part of no rate. */
		if (part->coverage[i].is_lacking)
			event->name = "";
	}

	pl_event_records events = pl_totals_events(&self->first);

	pl_rate_columns(table, &events);
	pl_metric_columns(table, &part->metrics);
}

void pl_put_interval(struct pl_interval_table *self, const struct pl_totals *part, uint64_t end_ns)
{
	struct pl_table *table = &self->table;
	struct pl_figure figures[PERFLOOM_MAX_EVENTS];
	struct pl_words time;

	if (!table->outlet)
		declare_columns(self, part);

	pl_event_records events = pl_totals_events(&self->first);
	size_t nr_lasting_strings = table->strings.count;

	snprintf(time.text, sizeof(time.text), "%.3f s", (double)end_ns / NS_PER_S);
	pl_table_text(table, time.text);
	pl_table_number(table, end_ns - part->wall_ns);
	pl_table_number(table, end_ns);
	for (size_t i = 0; i < part->count; i++) {
		figures[i] = part->events[i].total;
		pl_table_figure(table, figures[i]);
	}
	pl_rate_cells(table, &events, figures);
	pl_vec_for_each(metric, &part->metrics)
		pl_metric_cells(
			table, metric,
			pl_metric_evaluate(metric->formula, &events, figures, part->wall_ns));
	pl_table_end_row(table);
	/* A run may go on for weeks, so a row keeps no memory. */
	while (table->strings.count > nr_lasting_strings)
		free(table->strings.items[--table->strings.count]);
}

int pl_finish_intervals(struct pl_interval_table *self, const struct pl_overview *overview)
{
	if (!self->table.outlet)
		return 0;
	self->table.overview = overview;

	int err = pl_table_finish(&self->table, 0);

	self->table.outlet = NULL;
	return err;
}

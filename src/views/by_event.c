/* The view by event: the totals of the whole run. */
#include "base/clock.h"
#include "views/event_columns.h"
#include "views/human.h"
#include "views/view.h"

static struct pl_figure per_second(struct pl_figure count, struct pl_figure ns)
{
	struct pl_figure rate = pl_ratio(count, ns);

	if (pl_known(rate))
		rate.value = pl_mul_div(count.value, NS_PER_S, ns.value);
	return rate;
}

/* Words the rate that puts an event's total in proportion, such as "1.50 CPUs busy". */
static void word_proportion(struct pl_table *table, size_t index, char *text, size_t size)
{
	const pl_event_records *events = &table->overview->events;
	const struct pl_event_record *event = &events->items[index],
				     *lead = &events->items[pl_lead_event(events)];
	size_t other;
	const struct pl_rate *rate = pl_find_rate(events, index, &other);
	enum pl_column_kind kind = PL_RATIO;
	struct pl_figure ratio = PL_NO_FIGURE;
	const char *phrase = "";

	if (rate) {
		ratio = pl_ratio(event->total, events->items[other].total);
		kind = rate->kind;
		phrase = rate->phrase;
	} else if (pl_event_kind(event) == PL_TIME) {
		ratio = pl_ratio(event->total, pl_measured(table->overview->run.wall_ns));
		phrase = pl_counts_only_cpus(table->overview) ? "CPUs counted" : "CPUs busy";
	} else if (event->of_cpus && !pl_counts_only_cpus(table->overview)) {
		ratio = per_second(event->total, pl_measured(table->overview->run.wall_ns));
		kind = PL_COUNT;
		phrase = "per second";
	} else if (pl_event_kind(lead) == PL_TIME && event->total.quality != PERFLOOM_ESTIMATED) {
		ratio = per_second(event->total, lead->total);
		kind = PL_COUNT;
		phrase = "per CPU second";
	}
	*text = '\0';
	if (pl_known(ratio))
		snprintf(text, size, "%s %s", pl_human_figure(table->outlet, kind, ratio).text,
			 phrase);
}

static const char *remark_on(const struct pl_overview *overview,
			     const struct pl_event_record *event)
{
	if (event->total.quality == PERFLOOM_EXACT)
		return "(exact, user mode)";
	if (*overview->run.model && pl_is_simulated(event, PERFLOOM_ESTIMATED))
		return "(simulated, user mode)";
	return pl_scope_remark(overview, event->of_cpus, event->user_only);
}

static int fill_events(struct pl_profile *profile, struct pl_table *table)
{
	static const struct pl_column columns[] = {
		{ "event", PL_TEXT },
		{ "total", PL_COUNT, PL_FOR_PROGRAMS },
		{ "unit", PL_TEXT, PL_FOR_PROGRAMS },
		{ "user_only", PL_ID, PL_FOR_PROGRAMS },
		{ "total", PL_WORDED, PL_FOR_PEOPLE },
		{ "", PL_TEXT, PL_FOR_PEOPLE },
		{ "", PL_TEXT, PL_FOR_PEOPLE },
		{ "", PL_TEXT, PL_FOR_PEOPLE },
	};

	pl_table_columns(table, columns, ARRAY_SIZE(columns));
	for (size_t i = 0; i < table->overview->events.count; i++) {
		const struct pl_event_record *event = &table->overview->events.items[i];
		struct pl_words total =
			pl_human_figure(table->outlet, pl_event_kind(event), event->total);
		char proportion[96];

		word_proportion(table, i, proportion, sizeof(proportion));
		pl_table_text(table, event->name);
		pl_table_figure(table, event->total);
		pl_table_text(table, event->unit);
		pl_table_number(table, event->user_only);
		pl_table_text(table, total.text);
		pl_table_text(table, pl_event_kind(event) == PL_COUNT && *event->unit ?
					     event->unit :
					     NULL);
		pl_table_text(table, proportion);
		pl_table_text(table, remark_on(table->overview, event));
		pl_table_end_row(table);
	}
	return table->error;
}

const struct pl_view pl_event_view = { "event", fill_events };

#include "views/event_columns.h"

#include <string.h>

#include "events/exact.h"

static const struct pl_rate rates[] = {
	{ "instructions", "cycles", PL_RATIO, "IPC", "instructions per cycle" },
	{ "cycles", "task-clock", PL_RATIO, "GHz", "GHz" },
	{ "branch-misses", "branches", PL_PERCENT, "mispredicted", "of branches" },
	{ "cache-misses", "cache-references", PL_PERCENT, "cache-miss", "of cache references" },
	{ "L1-dcache-load-misses", "L1-dcache-loads", PL_PERCENT, "L1-miss", "of L1 data loads" },
	{ "L2-load-misses", "L2-loads", PL_PERCENT, "L2-miss", "of L2 loads" },
	{ "LLC-load-misses", "LLC-loads", PL_PERCENT, "LLC-miss", "of last-level loads" },
	{ "dTLB-load-misses", "dTLB-loads", PL_PERCENT, "dTLB-miss", "of data TLB loads" },
	{ "stalled-cycles-frontend", "cycles", PL_PERCENT, "front-stall", "of cycles" },
	{ "stalled-cycles-backend", "cycles", PL_PERCENT, "back-stall", "of cycles" },
};

static const char *mode_of(const struct pl_event_record *event)
{
	return strchrnul(event->name, ':');
}

static bool is_named(const struct pl_event_record *event, const char *name)
{
	size_t length = (size_t)(mode_of(event) - event->name);

	return strlen(name) == length && strncmp(event->name, name, length) == 0;
}

bool pl_is_simulated(const struct pl_event_record *event, enum perfloom_quality quality)
{
	const struct pl_exact_event *exact =
		quality == PERFLOOM_ESTIMATED ? pl_exact_find(event->name) : NULL;

	return exact && pl_exact_event_is_simulated(exact);
}

/* A simulated count goes with the exact counts of its run, and not with other estimates. */
static enum perfloom_quality standing_of(const struct pl_event_record *event)
{
	return pl_is_simulated(event, event->total.quality) ? PERFLOOM_EXACT : event->total.quality;
}

/* Both must count in the same way. A rate of an estimate would only show what that assumes. */
static bool are_comparable(const struct pl_event_record *a, const struct pl_event_record *b)
{
	return strcmp(mode_of(a), mode_of(b)) == 0 && a->user_only == b->user_only &&
	       (standing_of(a) == PERFLOOM_EXACT) == (standing_of(b) == PERFLOOM_EXACT) &&
	       standing_of(a) != PERFLOOM_ESTIMATED && standing_of(b) != PERFLOOM_ESTIMATED;
}

const struct pl_rate *pl_find_rate(const pl_event_records *events, size_t index,
				   size_t *denominator)
{
	for (size_t i = 0; i < ARRAY_SIZE(rates); i++) {
		if (!is_named(&events->items[index], rates[i].numerator))
			continue;
		for (*denominator = 0; *denominator < events->count; ++*denominator)
			if (is_named(&events->items[*denominator], rates[i].denominator) &&
			    are_comparable(&events->items[index], &events->items[*denominator]))
				return &rates[i];
	}
	return NULL;
}

const char *pl_scope_remark(const struct pl_overview *overview, bool of_cpus, bool user_only)
{
	if (of_cpus && !pl_counts_only_cpus(overview))
		return "(whole machine)";
	return user_only ? "(user mode only)" : NULL;
}

size_t pl_lead_event(const pl_event_records *events)
{
	/* Exact counts come from Valgrind, which distorts the times of the same run. */
	for (size_t i = 0; i < events->count; i++)
		if (events->items[i].total.quality == PERFLOOM_EXACT)
			return i;
	for (size_t i = 0; i < events->count; i++)
		if (pl_is_simulated(&events->items[i], events->items[i].total.quality))
			return i;
	for (size_t i = 0; i < events->count; i++)
		if (is_named(&events->items[i], "task-clock"))
			return i;
	return 0;
}

/* A metric, such as "ipc", takes the place of the rate with the same name. */
static const struct pl_rate *find_rate_column(const struct pl_table *table,
					      const pl_event_records *events, size_t index,
					      size_t *denominator)
{
	const struct pl_rate *rate = pl_find_rate(events, index, denominator);

	if (rate && table->overview)
		pl_vec_for_each(metric, &table->overview->metrics)
			if (strcasecmp(metric->name, rate->heading) == 0)
				return NULL;
	return rate;
}

void pl_rate_columns(struct pl_table *table, const pl_event_records *events)
{
	size_t other;

	for (size_t i = 0; i < events->count; i++) {
		const struct pl_rate *rate = find_rate_column(table, events, i, &other);

		if (rate)
			pl_table_column(table, (struct pl_column){ rate->heading, rate->kind,
								   PL_FOR_PEOPLE });
	}
}

/* True for an estimate that no known total backs. The events of regions have no totals. */
static bool is_bare_estimate(const pl_event_records *events, size_t index, struct pl_figure figure)
{
	return figure.quality == PERFLOOM_ESTIMATED && !pl_known(events->items[index].total) &&
	       !pl_is_simulated(&events->items[index], figure.quality);
}

void pl_rate_cells(struct pl_table *table, const pl_event_records *events,
		   const struct pl_figure *figures)
{
	size_t other;

	for (size_t i = 0; i < events->count; i++)
		if (find_rate_column(table, events, i, &other))
			pl_table_figure(table, is_bare_estimate(events, i, figures[i]) ||
							       is_bare_estimate(events, other,
										figures[other]) ?
						       PL_NO_FIGURE :
						       pl_ratio(figures[i], figures[other]));
}

void pl_event_columns(struct pl_table *table, const pl_event_records *events)
{
	size_t lead = pl_lead_event(events);

	for (size_t i = 0; i < events->count; i++) {
		pl_table_column(
			table,
			(struct pl_column){ events->items[i].name, pl_event_kind(&events->items[i]),
					    .may_be_unknown = events->items[i].of_cpus ||
							      !pl_known(events->items[i].total) });
		if (i == lead)
			pl_table_column(table,
					(struct pl_column){ "share", PL_PERCENT, PL_FOR_PEOPLE });
	}
	pl_rate_columns(table, events);
}

void pl_event_cells(struct pl_table *table, const pl_event_records *events,
		    const struct pl_figure *figures)
{
	size_t lead = pl_lead_event(events);

	for (size_t i = 0; i < events->count; i++) {
		pl_table_figure(table, figures[i]);
		/* The share is of what was seen, so the total's own quality does not bear on it. */
		if (i == lead)
			pl_table_figure(table, pl_ratio(figures[i],
							pl_measured(events->items[i].total.value)));
	}
	pl_rate_cells(table, events, figures);
}

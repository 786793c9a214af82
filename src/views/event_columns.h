/* The columns for events, and the rates that people work out from pairs of them. */
#pragma once

#include "views/table.h"

struct pl_rate {
	const char *numerator;
	const char *denominator;
	enum pl_column_kind kind;
	const char *heading;
	const char *phrase; /* to follow the number */
};

struct pl_event_span {
	const struct pl_event_record *items;
	size_t count;
};

static inline enum pl_column_kind pl_event_kind(const struct pl_event_record *event)
{
	return *event->unit ? PL_TIME : PL_COUNT;
}

/* The rate of which event `index` is the numerator, with the index of its denominator; or NULL. */
const struct pl_rate *pl_find_rate(struct pl_event_span events, size_t index, size_t *denominator);

/* The event by which rows are ranked: CPU time, or else the first. */
size_t pl_lead_event(struct pl_event_span events);

void pl_rate_columns(struct pl_table *table, struct pl_event_span events);
void pl_rate_cells(struct pl_table *table, struct pl_event_span events,
		   const struct pl_figure *figures);

/* A column for each event, with the lead event's share of its total, and then the rates. */
void pl_event_columns(struct pl_table *table, struct pl_event_span events);
void pl_event_cells(struct pl_table *table, struct pl_event_span events,
		    const struct pl_figure *figures);

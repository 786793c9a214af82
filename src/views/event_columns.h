/* The columns for events, and the rates that people work out from pairs of them. */
#pragma once

#include "profile/totals.h"
#include "views/table.h"

struct pl_rate {
	const char *numerator;
	const char *denominator;
	enum pl_column_kind kind;
	const char *heading;
	const char *phrase; /* The words that follow the number in the view by event. */
};

static inline enum pl_column_kind pl_event_kind(const struct pl_event_record *event)
{
	return strcmp(event->unit, "ns") == 0 ? PL_TIME : PL_COUNT;
}

static inline bool pl_counts_only_cpus(const struct pl_overview *overview)
{
	return strcmp(overview->run.method, PL_METHOD_OF_CPUS) == 0;
}

/* Whether a count of the event that has this quality comes from a model of --exact. */
bool pl_is_simulated(const struct pl_event_record *event, enum perfloom_quality quality);

/* Words what a total includes or leaves out, if that is not what one would expect; or NULL. */
const char *pl_scope_remark(const struct pl_overview *overview, bool of_cpus, bool user_only);

/* Finds the rate whose numerator is event `index`, and the index of its denominator, or NULL. */
const struct pl_rate *pl_find_rate(const pl_event_records *events, size_t index,
				   size_t *denominator);

/* The event that orders the rows: the first exact one, a simulated one, CPU time, or the first. */
size_t pl_lead_event(const pl_event_records *events);

void pl_rate_columns(struct pl_table *table, const pl_event_records *events);
void pl_rate_cells(struct pl_table *table, const pl_event_records *events,
		   const struct pl_figure *figures);

/* These add a column for each event, one for the lead event's share, and then the rates. */
void pl_event_columns(struct pl_table *table, const pl_event_records *events);
void pl_event_cells(struct pl_table *table, const pl_event_records *events,
		    const struct pl_figure *figures);

/*
 * A table on its way out. A view declares the columns and then puts the cells, row by row. The
 * format writes each row as it comes, where it can, so that the size of a table does not matter.
 */
#pragma once

#include <stdio.h>

#include "base/vec.h"
#include "profile/samples.h"

enum pl_column_kind {
	PL_TEXT,
	PL_WORDED, /* text that stands for a number, and is aligned like one */
	PL_ID,	   /* a number that is a label, with no quality */
	PL_COUNT,
	PL_TIME,    /* nanoseconds */
	PL_RATIO,   /* in units of PL_RATIO_ONE */
	PL_PERCENT, /* the same, which people see as a percentage */
};

#define PL_RATIO_ONE 1000000

enum pl_audience {
	PL_FOR_ALL,
	PL_FOR_PEOPLE,
	PL_FOR_PROGRAMS,
};

/* The strings must outlive the table. */
struct pl_column {
	const char *name;
	enum pl_column_kind kind;
	enum pl_audience audience;
	const char *heading;	       /* for people, if not the name */
	bool optional;		       /* people do not see it while it is empty or 0 */
	bool of_ranks;		       /* it tells how a time is spread over the ranks */
	enum perfloom_quality quality; /* the worst so far, which the table keeps */
	bool has_values;
};

struct pl_cell {
	struct pl_figure figure;
	const char
		*text; /* valid UTF-8, or NULL if unknown; it has to last to the end of the row */
	bool is_real;  /* negative or with a fraction; the figure then gives only its quality */
	double real;
};

struct pl_table;

struct pl_format {
	const char *name;
	enum pl_audience audience;
	int (*row)(struct pl_table *table);
	int (*finish)(struct pl_table *table); /* also after a failure, to free `state` */
};

extern const struct pl_format pl_text_format, pl_csv_format, pl_json_format;

struct pl_outlet {
	FILE *file;
	const struct pl_format *format;
	bool colour;
	size_t limit;	    /* on rows; 0 for none */
	unsigned int marks; /* a bit for each quality that people have been shown */
};

enum pl_grouping {
	PL_PER_RUN,
	PL_PER_RANK,
	PL_PER_PROCESS,
	PL_PER_THREAD,
};

/* What the user has asked to see. */
struct pl_query {
	const struct pl_view *view; /* NULL for the default */
	enum pl_grouping per;
	struct pl_sample_filter filter;
	const char *callers; /* only those of this function */
	const char *callees;
};

struct pl_table {
	struct pl_outlet *outlet;
	const struct pl_overview *overview; /* NULL if the table is not of a profile */
	const char *view;
	const struct pl_query *query;
	PL_VEC(char *) strings;
	PL_VEC(struct pl_column) columns;
	PL_VEC(struct pl_cell) cells;	     /* of the row in hand */
	size_t nr_rows;			     /* written */
	size_t nr_skipped;		     /* past the limit */
	int error;			     /* the first; all later calls do nothing */
	const struct pl_overview *old, *new; /* in a diff, which has no `overview` */
	void *state;			     /* the format's */
};

void pl_table_column(struct pl_table *table, struct pl_column column);
void pl_table_columns(struct pl_table *table, const struct pl_column *columns, size_t count);

/* Text that lasts as long as the table. */
const char *pl_table_keep(struct pl_table *table, const char *format, ...) PL_PRINTF(2, 3);

/* One call for each column, whatever its audience. */
void pl_table_text(struct pl_table *table, const char *text);
void pl_table_figure(struct pl_table *table, struct pl_figure figure);
void pl_table_number(struct pl_table *table, uint64_t number);

/* NAN is unknown. */
void pl_table_real(struct pl_table *table, double number);

int pl_table_end_row(struct pl_table *table);

/* Writes the rest, and frees the table. */
int pl_table_finish(struct pl_table *table);

/* For a PL_RATIO or PL_PERCENT column. Unknown unless both are known and whole. */
struct pl_figure pl_ratio(struct pl_figure numerator, struct pl_figure denominator);

/* For formats. */

static inline bool pl_table_shows(const struct pl_table *table, size_t column)
{
	enum pl_audience audience = table->columns.items[column].audience;

	return audience == PL_FOR_ALL || audience == table->outlet->format->audience;
}

/* Programs get such a real as an integer, with all its digits. */
static inline bool pl_is_whole(double real)
{
	return real > -0x1p63 && real < 0x1p63 && real == (double)(int64_t)real;
}

static inline bool pl_has_quality(const struct pl_column *column)
{
	return column->kind > PL_ID;
}

/* After the last row. A column that only helps people is left out where it has nothing to say. */
static inline bool pl_is_worth_showing(const struct pl_column *column)
{
	return column->has_values ||
	       (column->audience == PL_FOR_ALL && !column->optional && column->kind != PL_TEXT);
}

/* A table of labels alone has no column for quality. */
bool pl_table_has_figures(const struct pl_table *table);

/*
 * What the figures of the row in hand are, for the caller to free: one word if all are the same,
 * or else "COLUMN=WORD" for each that is not plainly measured.
 */
char *pl_row_quality(const struct pl_table *table);

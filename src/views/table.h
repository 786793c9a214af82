/*
 * A table that is being written. A view declares the columns and then puts the cells, row by row.
 * Where it can, the format writes each row at once, so that a large table takes no more memory.
 */
#pragma once

#include <stdio.h>

#include "base/vec.h"
#include "views/filter.h"
#include "views/line.h"

enum pl_column_kind {
	PL_TEXT,
	PL_WORDED, /* A number that is already text, and is aligned like a number. */
	PL_ID,	   /* A number that is a label, and so has no quality. */
	PL_COUNT,
	PL_TIME,    /* In nanoseconds. */
	PL_RATIO,   /* In millionths: PL_RATIO_ONE stands for 1. */
	PL_PERCENT, /* A PL_RATIO that people see as a percentage. */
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
	const char *heading;	       /* What people see in place of the name, or NULL. */
	bool optional;		       /* Hide it from people if all its cells are empty or 0. */
	bool may_be_unknown;	       /* Hide it from people if none of its cells is known. */
	bool is_wide;		       /* People see its texts whole. */
	bool is_moment;		       /* It says when, so a diff neither sums nor compares it. */
	bool of_ranks;		       /* It tells how a time is spread over the ranks. */
	bool sorts_by_next;	       /* Where it is unknown, the next column ranks the row. */
	enum perfloom_quality quality; /* The worst of its cells so far. The table sets it. */
	bool has_values;	       /* A cell has had something to show. The table sets it. */
};

struct pl_cell {
	struct pl_figure figure;
	const char *text; /* Valid UTF-8 that lasts to the end of the row, or NULL if unknown. */
	bool is_real;	  /* The value is in `real`, since it is negative or has a fraction. */
	double real;
};

struct pl_table;

struct pl_format {
	const char *name;
	enum pl_audience audience;
	int (*row)(struct pl_table *table);
	int (*finish)(struct pl_table *table); /* Also runs after a failure, to free `state`. */
	bool skips_paths;   /* It reads no region's `path`, whose length grows with the depth. */
	bool matches_lines; /* It gets the column `line_checksum` too. */
	bool links_rows;    /* It gets the columns of pl_link_columns(), and a name in every row. */
};

extern const struct pl_format pl_text_format, pl_csv_format, pl_json_format, pl_markdown_format;

/* Where output goes, and in what form. */
struct pl_outlet {
	FILE *file;
	const struct pl_format *format;
	bool colour;
	size_t limit;	      /* The most rows that a table shows, or 0 for all. */
	bool hides_omissions; /* It does not say how many rows are past the limit. */
	unsigned int marks;   /* A bit for each quality mark that was shown, for the legend. */
};

enum pl_grouping {
	PL_PER_RUN,
	PL_PER_RANK,
	PL_PER_PROCESS,
	PL_PER_THREAD,
};

/* What the user has asked to see. */
struct pl_query {
	const struct pl_view *view; /* NULL chooses the default. */
	enum pl_grouping per;
	struct pl_filter filter;
	const char *sort;    /* The column to order the rows by, or NULL for the busiest first. */
	const char *callers; /* Show only the callers of this function. */
	const char *callees; /* Show only the functions that this one calls. */
};

struct pl_table {
	struct pl_outlet *outlet;
	const struct pl_overview *overview; /* NULL unless the table shows one profile. */
	const char *view;
	const struct pl_query *query;
	pl_strings strings; /* The texts that pl_table_keep() has made. */
	PL_VEC(struct pl_column) columns;
	PL_VEC(struct pl_cell) cells;	     /* The current row. */
	size_t nr_rows;			     /* The rows that were written. */
	size_t nr_skipped;		     /* The rows that were past the outlet's limit. */
	int error;			     /* After the first error, all calls do nothing. */
	const struct pl_overview *old, *new; /* The two profiles of a diff. */
	struct pl_sorter *sorter;
	struct pl_line line;	    /* The format puts each row together here. */
	struct pl_line row_quality; /* for pl_row_quality() */
	void *state;		    /* It belongs to the format. */
};

void pl_table_column(struct pl_table *table, struct pl_column column);
void pl_table_columns(struct pl_table *table, const struct pl_column *columns, size_t count);

/* Formats a text that lasts as long as the table. */
const char *pl_table_keep(struct pl_table *table, const char *format, ...) PL_PRINTF(2, 3);

/* Each puts the next cell. A row needs one for every column, whatever its audience. */
void pl_table_text(struct pl_table *table, const char *text);
void pl_table_figure(struct pl_table *table, struct pl_figure figure);
void pl_table_number(struct pl_table *table, uint64_t number);

/* Puts a sum over the run of the table's profile, which is partial if the run has not finished. */
void pl_table_sum(struct pl_table *table, struct pl_figure figure);

/* NAN stands for an unknown number. */
void pl_table_real(struct pl_table *table, double number);

/* The same with a quality, for a column of PL_RATIO that only programs see. */
void pl_table_rated_real(struct pl_table *table, double number, enum perfloom_quality quality);

/* Puts the time between two moments, which is unknown if either of them is. */
void pl_table_duration(struct pl_table *table, uint64_t start_ns, uint64_t end_ns);

/* What a row is about, by ids of the profile or 0. The page ties its parts together with these. */
struct pl_row_links {
	uint64_t process_id, thread_id, region_id, device_id;
};

/* These do nothing unless the format asks for links. */
void pl_link_columns(struct pl_table *table);
void pl_link_cells(struct pl_table *table, struct pl_row_links links);

int pl_table_end_row(struct pl_table *table);

/* Writes the rest and frees the table. `filled` is the result of putting the rows. */
int pl_table_finish(struct pl_table *table, int filled);

/* Fails with "cannot write WHAT" if any write to the file has failed. */
int pl_flush_file(FILE *file, const char *what);

/* Gives a PL_RATIO. It is unknown if either figure is, or if the denominator is 0 or partial. */
struct pl_figure pl_ratio(struct pl_figure numerator, struct pl_figure denominator);

/* The rest serves the formats. */

static inline bool pl_table_shows(const struct pl_table *table, size_t column)
{
	enum pl_audience audience = table->columns.items[column].audience;

	return audience == PL_FOR_ALL || audience == table->outlet->format->audience;
}

/* CSV and JSON write a whole real as an integer, so that it keeps all its digits. */
static inline bool pl_is_whole(double real)
{
	return real > -0x1p63 && real < 0x1p63 && real == (double)(int64_t)real;
}

static inline bool pl_has_quality(const struct pl_column *column)
{
	return column->kind > PL_ID;
}

/* Whether people see the column, as most empty ones are hidden. Ask after the last row. */
static inline bool pl_is_worth_showing(const struct pl_column *column)
{
	return column->has_values || (column->audience == PL_FOR_ALL && !column->optional &&
				      !column->may_be_unknown && column->kind != PL_TEXT);
}

/* False for a table of labels alone, which needs no column for quality. */
bool pl_table_has_figures(const struct pl_table *table);

/*
 * Words the quality of the current row. It is one word if all figures have the same quality, or
 * else "COLUMN=WORD" for each that is not plainly measured. NULL if there is no memory.
 */
const char *pl_row_quality(struct pl_table *table);

/* A limit on rows is to keep the busiest, unless another order is asked for. */
static inline enum pl_order pl_table_order(const struct pl_table *table)
{
	return table->outlet->limit && !table->query->sort ? PL_LONGEST_FIRST : PL_BY_TIME;
}

/* A view of two profiles, with the rows and the columns matched by name. */
#pragma once

#include "base/paths.h"
#include "views/diff/diff.h"

enum {
	PL_OLD,
	PL_NEW,
	PL_NR_SIDES
};

struct pl_diff_column {
	char *name;
	enum pl_column_kind kind;
	bool prominent; /* people see it in a report */
	bool of_ranks;
	struct {
		bool present;
		bool user_only;
	} sides[PL_NR_SIDES];
};

/* The data of a name. */
struct pl_diff_row {
	struct {
		bool present;
		PL_VEC(struct pl_figure) figures; /* by column; it may end early */
	} sides[PL_NR_SIDES];
};

/* By event there is one row, with an empty name, and the events are its columns. */
struct pl_diff_rows {
	const char *key; /* what the names are of */
	bool transposed;
	bool sampled_differently;
	bool under_valgrind[PL_NR_SIDES];
	size_t lead; /* the column that ranks the rows */
	PL_VEC(struct pl_diff_column) columns;
	struct pl_paths names;
};

/* Free the rows also after a failure. */
int pl_diff_rows_load(const struct pl_diff_request *request, struct pl_diff_rows *rows);
void pl_diff_rows_free(struct pl_diff_rows *rows);

/* One figure of one row. */
struct pl_change {
	const char *row;
	const struct pl_diff_column *column;
	bool present[PL_NR_SIDES]; /* both the row and the column */
	struct pl_figure figures[PL_NR_SIDES];
	double amount;	/* a row that is new or gone counts from or to 0; NAN if unknown, or a label
			 */
	double percent; /* NAN unless both figures are known; INFINITY for a rise from 0 */
	char caveat[128]; /* why the two are not alike, or empty */
};

struct pl_change pl_diff_change(const struct pl_diff_rows *rows, const struct pl_path *row,
				size_t column);

/* Fills in the caveat for two known figures of the change's column. */
void pl_diff_find_caveat(const struct pl_diff_rows *rows, struct pl_change *change,
			 struct pl_figure old, struct pl_figure new);

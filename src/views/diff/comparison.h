/* One view of two profiles, with the rows and the columns matched by name. */
#pragma once

#include "base/paths.h"
#include "views/diff/diff.h"
#include "views/human.h"

enum {
	PL_OLD,
	PL_NEW,
	PL_NR_SIDES
};

struct pl_diff_column {
	const char *name;
	enum pl_column_kind kind;
	bool prominent; /* People see its changes, since a report shows it or a gate names it. */
	bool of_ranks;
	bool is_gated;
	struct {
		bool present;
		bool user_only;
		bool is_drawn;	   /* It depends on callers, which are a random draw. */
		const char *model; /* that has simulated it, or empty */
	} sides[PL_NR_SIDES];
};

/* Counts of different models, or of a model and the hardware, say nothing about each other. */
static inline bool pl_mixes_models(const struct pl_diff_column *column)
{
	return column->sides[PL_OLD].present && column->sides[PL_NEW].present &&
	       strcmp(column->sides[PL_OLD].model, column->sides[PL_NEW].model) != 0;
}

struct pl_diff_row {
	const char *name;
	const char *file;  /* of a line, whose function is the name; else NULL */
	uint32_t checksum; /* of a line, or 0 */
	struct {
		bool present;
		uint32_t line;			  /* or 0 */
		PL_VEC(struct pl_figure) figures; /* Indexed by column. The last may be missing. */
	} sides[PL_NR_SIDES];
};

struct pl_comparison {
	const char *key; /* The view's column that names the rows. */
	bool transposed; /* The view is by event: one nameless row has the events as its columns. */
	bool sampled_differently;
	bool has_all_lines; /* Both profiles are exact, so no line that ran is missing. */
	bool under_valgrind[PL_NR_SIDES];
	size_t lead; /* The column whose change orders the rows. */
	PL_VEC(struct pl_diff_column) columns;
	PL_VEC(struct pl_diff_row) rows;
	struct pl_names column_names,
		row_names;     /* A name's id, less 1, is the index of its item. */
	struct pl_paths paths; /* In place of `row_names`, if the rows are regions. */
	bool is_by_line;       /* Then `row_names` only keeps the texts, and this finds the rows. */
	PL_MAP(struct pl_diff_line_index {
		struct pl_diff_line_key {
			const char *function, *file;
			uint32_t side, number;
		} key;
		size_t row;
	})
	lines;
};

/* Free the comparison also after a failure. */
int pl_comparison_load(const struct pl_diff_request *request, struct pl_comparison *cmp);
void pl_comparison_free(struct pl_comparison *cmp);

/* For a region it is the path, of which people get the end. The caller frees it. May be NULL. */
char *pl_diff_row_name(const struct pl_comparison *cmp, const struct pl_diff_row *row,
		       enum pl_audience audience);

/* How one figure of one row has changed. In `amount`, a row that a profile lacks counts as 0. */
struct pl_change {
	const struct pl_diff_row *row;
	const struct pl_diff_column *column;
	bool present[PL_NR_SIDES]; /* That profile has both the row and the column. */
	struct pl_figure figures[PL_NR_SIDES];
	double amount;	  /* New less old. NAN for unknown figures, labels and mixed models. */
	double percent;	  /* NAN unless both figures are known. INFINITY for a rise from 0. */
	char caveat[128]; /* Why the two figures are not comparable, or empty. */
};

struct pl_change pl_diff_change(const struct pl_comparison *cmp, const struct pl_diff_row *row,
				size_t column);

/* Words a change with its sign. The text is empty for 0 and for NAN. */
struct pl_words pl_word_change(enum pl_column_kind kind, double amount);

/* Fills in the caveat for two known figures of the change's column. */
void pl_diff_find_caveat(const struct pl_comparison *cmp, struct pl_change *change,
			 struct pl_figure old, struct pl_figure new);

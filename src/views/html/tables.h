/* The tables of a page: what a view puts, kept column by column as numbers. */
#pragma once

#include "views/diff/diff.h"
#include "views/html/document.h"

struct pl_page_column {
	size_t index; /* among the view's columns */
	enum pl_column_kind kind;
	const char *name;
	bool is_for_people;
	struct pl_packed cells;	    /* numbers, or texts of the document */
	struct pl_packed qualities; /* empty while all cells have `quality` */
	struct pl_packed values;    /* the numbers behind worded cells */
	size_t value_index;	    /* of the column that has those */
	enum perfloom_quality quality;
	bool has_quality;
};

struct pl_page_table {
	struct pl_document *document;
	json_t *described;
	PL_VEC(struct pl_page_column) columns;
	size_t nr_rows;
	bool may_be_thinned;
};

/* Adds every view that the page does not work out from its samples. */
int pl_add_page_tables(struct pl_document *document, struct pl_profile *profile, FILE *out);

int pl_add_diff_tables(struct pl_document *document, const struct pl_diff_request *request,
		       FILE *out);

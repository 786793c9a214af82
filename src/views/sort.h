/* --sort: holds back the rows of a table, to give them in the order of a column. */
#pragma once

#include "views/table.h"

/* Takes the table's current row. */
int pl_sort_keep_row(struct pl_table *table);

/* Makes each row the current one in turn, and has `put` write it. It frees them in any case. */
int pl_sort_put_rows(struct pl_table *table, int (*put)(struct pl_table *table));

#include "views/sort.h"

#include "base/error.h"
#include "base/spelling.h"

struct held_row {
	size_t number;		/* Equal rows keep their order. */
	struct pl_cell cells[]; /* Their texts follow. */
};

struct pl_sorter {
	size_t column;
	bool is_rising;
	size_t nr_seen;
	PL_VEC(struct held_row *) rows;
};

static int fail_unknown_column(const struct pl_table *table, const char *typed)
{
	char all[512] = "";

	pl_vec_for_each(column, &table->columns)
		if (column->audience != PL_FOR_PEOPLE)
			snprintf(all + strlen(all), sizeof(all) - strlen(all), "%s%s",
				 *all ? ", " : "", column->name);
	return pl_fail(EINVAL, "the view by %s has no column '%s' to sort by; it has %s",
		       table->view, typed, all);
}

/* What the user sees at the top of a column counts first, and then the name of any column. */
static int find_column(const struct pl_table *table, const char *typed)
{
	bool for_people = table->outlet->format->audience == PL_FOR_PEOPLE;

	for (size_t i = 0; for_people && i < table->columns.count; i++)
		if (pl_table_shows(table, i) && table->columns.items[i].heading &&
		    pl_same_name(table->columns.items[i].heading, typed))
			return (int)i;
	for (size_t i = 0; i < table->columns.count; i++)
		if (pl_same_name(table->columns.items[i].name, typed))
			return (int)i;
	return fail_unknown_column(table, typed);
}

/* Amounts fall, and labels rise, unless a sign in front says otherwise. */
static int start_sorter(struct pl_table *table)
{
	const char *typed = table->query->sort + strspn(table->query->sort, " \t");
	bool has_sign = *typed == '+' || *typed == '-';
	int column = find_column(table, typed + has_sign);

	PL_TRY(column);
	table->sorter = calloc(1, sizeof(*table->sorter));
	if (!table->sorter)
		return pl_fail_memory();
	table->sorter->column = (size_t)column;
	table->sorter->is_rising =
		has_sign ? *typed == '+' : !pl_has_quality(&table->columns.items[column]);
	return 0;
}

static long double value_of(const struct pl_cell *cell)
{
	return cell->is_real ? (long double)cell->real : (long double)cell->figure.value;
}

/* What is unknown comes last. */
static int compare_rows(const void *left, const void *right, void *data)
{
	const struct held_row *first = *(struct held_row *const *)left,
			      *second = *(struct held_row *const *)right;
	const struct pl_sorter *sorter = data;
	const struct pl_cell *a = &first->cells[sorter->column],
			     *b = &second->cells[sorter->column];
	int order = a->text && b->text ? strcmp(a->text, b->text) :
					 (value_of(a) > value_of(b)) - (value_of(a) < value_of(b));

	return pl_compare(b->text || pl_known(b->figure), a->text || pl_known(a->figure)) ?:
		       (sorter->is_rising ? order : -order)				  ?:
		       pl_compare(first->number, second->number);
}

/* Drops the rows that cannot be within the limit, so that memory does not grow past it. */
static void sort_and_cut(struct pl_table *table)
{
	struct pl_sorter *sorter = table->sorter;

	if (sorter->rows.count)
		qsort_r(sorter->rows.items, sorter->rows.count, sizeof(struct held_row *),
			compare_rows, sorter);
	for (; table->outlet->limit && sorter->rows.count > table->outlet->limit;
	     table->nr_skipped++)
		free(sorter->rows.items[--sorter->rows.count]);
}

static struct held_row *copy_row(const struct pl_table *table)
{
	size_t size = offsetof(struct held_row, cells[table->cells.count]), texts = 0;

	pl_vec_for_each(cell, &table->cells)
		texts += cell->text ? strlen(cell->text) + 1 : 0;

	struct held_row *row = malloc(size + texts);

	for (size_t i = 0; row && i < table->cells.count; i++) {
		const char *text = table->cells.items[i].text;

		row->cells[i] = table->cells.items[i];
		if (text) {
			row->cells[i].text = memcpy((char *)row + size, text, strlen(text) + 1);
			size += strlen(text) + 1;
		}
	}
	return row;
}

int pl_sort_keep_row(struct pl_table *table)
{
	if (!table->sorter)
		PL_TRY(start_sorter(table));

	struct held_row *row = copy_row(table);

	if (!row || pl_vec_push(&table->sorter->rows, row) != 0) {
		free(row);
		return pl_fail_memory();
	}
	row->number = table->sorter->nr_seen++;
	if (table->sorter->rows.count == 2 * table->outlet->limit)
		sort_and_cut(table);
	return 0;
}

int pl_sort_put_rows(struct pl_table *table, int (*put)(struct pl_table *table))
{
	int err = table->error ?: table->sorter ? 0 : start_sorter(table);

	if (!table->sorter)
		return err;
	sort_and_cut(table);
	pl_vec_for_each(row, &table->sorter->rows) {
		table->cells.count = 0;
		err = err ?: pl_vec_append(&table->cells, (*row)->cells, table->columns.count);
		err = err ?: put(table);
		free(*row);
	}
	pl_vec_free(&table->sorter->rows);
	free(pl_steal(&table->sorter));
	return err;
}

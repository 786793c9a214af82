#include "views/sort.h"

#include "base/error.h"
#include "base/spelling.h"

#define ROWS_AHEAD 8

/* What a cell holds. Rows with something unknown in the sorted column come last. */
enum content {
	NUMBER,
	REAL,
	TEXT,
	NOTHING
};

/* A million rows may be held, so their cells are packed, and sorting does not look at those. */
struct held_row {
	union {
		uint64_t whole;
		double real;
		const char *text;
	};
	uint64_t content : 2;
	uint64_t number : 62; /* Equal rows keep their order. */
	char *packed;
};

struct pl_sorter {
	size_t column;
	bool is_rising;
	size_t nr_seen;
	PL_VEC(struct held_row) rows;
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

static enum content content_of(const struct pl_cell *cell)
{
	return cell->text ? TEXT : cell->is_real ? REAL : pl_known(cell->figure) ? NUMBER : NOTHING;
}

static long double value_of(const struct held_row *row)
{
	return row->content == REAL   ? (long double)row->real :
	       row->content == NUMBER ? (long double)row->whole :
					(long double)PERFLOOM_UNKNOWN;
}

static int compare_values(const struct held_row *a, const struct held_row *b)
{
	if (a->content == NUMBER && b->content == NUMBER)
		return pl_compare(a->whole, b->whole);
	if (a->content == TEXT && b->content == TEXT)
		return strcmp(a->text, b->text);
	return (value_of(a) > value_of(b)) - (value_of(a) < value_of(b));
}

static int compare_rows(const void *left, const void *right, void *data)
{
	const struct held_row *a = left, *b = right;
	const struct pl_sorter *sorter = data;

	if ((a->content == NOTHING) != (b->content == NOTHING))
		return a->content == NOTHING ? 1 : -1;

	int order = compare_values(a, b);

	return (sorter->is_rising ? order : -order) ?: a->number < b->number ? -1 : 1;
}

/* Drops the rows that cannot be within the limit, so that memory does not grow past it. */
static void sort_and_cut(struct pl_table *table)
{
	struct pl_sorter *sorter = table->sorter;

	if (sorter->rows.count)
		qsort_r(sorter->rows.items, sorter->rows.count, sizeof(struct held_row),
			compare_rows, sorter);
	for (; table->outlet->limit && sorter->rows.count > table->outlet->limit;
	     table->nr_skipped++)
		free(sorter->rows.items[--sorter->rows.count].packed);
}

/* A packed cell is a byte for its content and quality, and then its text, or its figure and real.
 */
static size_t packed_size(const struct pl_cell *cell)
{
	return 1 +
	       (cell->text ? strlen(cell->text) + 1 : (cell->is_real ? 2 : 1) * sizeof(uint64_t));
}

static char *pack_cell(char *to, const struct pl_cell *cell)
{
	*to++ = (char)(cell->figure.quality << 2 | content_of(cell));
	if (cell->text)
		return stpcpy(to, cell->text) + 1;
	to = mempcpy(to, &cell->figure.value, sizeof(uint64_t));
	return cell->is_real ? mempcpy(to, &cell->real, sizeof(double)) : to;
}

static const char *unpack_cell(const char *from, struct pl_cell *cell)
{
	enum content content = *from & 3;

	*cell = (struct pl_cell){ { PERFLOOM_UNKNOWN, *from >> 2 },
				  content == TEXT ? from + 1 : NULL,
				  content == REAL };
	if (content != TEXT)
		memcpy(&cell->figure.value, from + 1, sizeof(uint64_t));
	if (content == REAL)
		memcpy(&cell->real, from + 1 + sizeof(uint64_t), sizeof(double));
	return from + packed_size(cell);
}

/* Its `packed` is NULL if there is no memory. */
static struct held_row pack_row(const struct pl_table *table)
{
	const struct pl_cell *key = &table->cells.items[table->sorter->column];
	struct held_row row = { { key->figure.value }, content_of(key), table->sorter->nr_seen++ };
	size_t size = 1;

	pl_vec_for_each(cell, &table->cells)
		size += packed_size(cell);

	char *to = row.packed = malloc(size);

	if (key->is_real)
		row.real = key->real;
	for (size_t i = 0; to && i < table->cells.count; i++) {
		if (i == table->sorter->column && key->text)
			row.text = to + 1;
		to = pack_cell(to, &table->cells.items[i]);
	}
	return row;
}

int pl_sort_keep_row(struct pl_table *table)
{
	if (!table->sorter)
		PL_TRY(start_sorter(table));

	struct held_row row = pack_row(table);

	if (!row.packed || pl_vec_push(&table->sorter->rows, row) != 0) {
		free(row.packed);
		return pl_fail_memory();
	}
	if (table->sorter->rows.count == 2 * table->outlet->limit)
		sort_and_cut(table);
	return 0;
}

/* The table's list of cells has held each row before, so it has the room. */
static void unpack_row(struct pl_table *table, const char *packed)
{
	table->cells.count = table->columns.count;
	pl_vec_for_each(cell, &table->cells)
		packed = unpack_cell(packed, cell);
}

int pl_sort_put_rows(struct pl_table *table, int (*put)(struct pl_table *table))
{
	int err = table->error ?: table->sorter ? 0 : start_sorter(table);
	struct pl_sorter *sorter = table->sorter;

	if (!sorter)
		return err;
	sort_and_cut(table);
	for (size_t i = 0; i < sorter->rows.count; i++) {
		/* The sorted rows lie all over the memory, so each is fetched before its turn. */
		if (i + ROWS_AHEAD < sorter->rows.count)
			__builtin_prefetch(sorter->rows.items[i + ROWS_AHEAD].packed);
		if (!err) {
			unpack_row(table, sorter->rows.items[i].packed);
			err = put(table);
		}
		free(sorter->rows.items[i].packed);
	}
	pl_vec_free(&sorter->rows);
	free(pl_steal(&table->sorter));
	return err;
}

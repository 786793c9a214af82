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

/* A million rows may be held, so their cells are packed, and the one to sort by is copied here. */
struct held_row {
	union {
		uint64_t whole;
		double real;
		size_t text_at; /* An offset in the sorter's `packed`. */
	};
	uint64_t content : 2;
	uint64_t cells_at : 62; /* Also an offset there, which keeps equal rows in their order. */
};

struct pl_sorter {
	size_t column;
	bool is_rising;
	struct pl_line packed;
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

static int compare_values(const struct held_row *a, const struct held_row *b, const char *packed)
{
	if (a->content == NUMBER && b->content == NUMBER)
		return pl_compare(a->whole, b->whole);
	if (a->content == TEXT && b->content == TEXT)
		return strcmp(packed + a->text_at, packed + b->text_at);
	return (value_of(a) > value_of(b)) - (value_of(a) < value_of(b));
}

static int compare_rows(const void *left, const void *right, void *data)
{
	const struct held_row *a = left, *b = right;
	const struct pl_sorter *sorter = data;

	if ((a->content == NOTHING) != (b->content == NOTHING))
		return a->content == NOTHING ? 1 : -1;

	int order = compare_values(a, b, sorter->packed.bytes.items);

	return (sorter->is_rising ? order : -order) ?: a->cells_at < b->cells_at ? -1 : 1;
}

/* A packed cell is a byte for its content and quality, and then its text, or its figure and real.
 */
static void pack_cell(struct pl_line *packed, const struct pl_cell *cell)
{
	pl_line_add(packed, &(char){ (char)(cell->figure.quality << 2 | content_of(cell)) }, 1);
	if (cell->text)
		pl_line_add(packed, cell->text, strlen(cell->text) + 1);
	else
		pl_line_add(packed, (const char *)&cell->figure.value, sizeof(uint64_t));
	if (content_of(cell) == REAL)
		pl_line_add(packed, (const char *)&cell->real, sizeof(double));
}

/* Gives the start of the next cell. */
static const char *unpack_cell(const char *from, struct pl_cell *cell)
{
	enum content content = *from & 3;

	*cell = (struct pl_cell){ { PERFLOOM_UNKNOWN, *from >> 2 }, .is_real = content == REAL };
	from++;
	if (content == TEXT) {
		cell->text = from;
		return from + strlen(from) + 1;
	}
	memcpy(&cell->figure.value, from, sizeof(uint64_t));
	from += sizeof(uint64_t);
	if (content != REAL)
		return from;
	memcpy(&cell->real, from, sizeof(double));
	return from + sizeof(double);
}

static struct held_row pack_row(struct pl_table *table)
{
	struct pl_sorter *sorter = table->sorter;
	const struct pl_cell *key = &table->cells.items[sorter->column];

	if (content_of(key) == NOTHING && table->columns.items[sorter->column].sorts_by_next)
		key++;

	struct held_row row = { { key->figure.value },
				content_of(key),
				sorter->packed.bytes.count };

	if (row.content == REAL)
		row.real = key->real;
	pl_vec_for_each(cell, &table->cells) {
		if (cell == key && key->text)
			row.text_at = sorter->packed.bytes.count + 1;
		pack_cell(&sorter->packed, cell);
	}
	return row;
}

/* The table's list of cells has held each row before, so it has the room. */
static void unpack_row(struct pl_table *table, const char *from)
{
	table->cells.count = table->columns.count;
	pl_vec_for_each(cell, &table->cells)
		from = unpack_cell(from, cell);
}

static void sort_and_cut(struct pl_table *table)
{
	struct pl_sorter *sorter = table->sorter;
	size_t kept = pl_min(sorter->rows.count, table->outlet->limit ?: SIZE_MAX);

	if (sorter->rows.count)
		qsort_r(sorter->rows.items, sorter->rows.count, sizeof(struct held_row),
			compare_rows, sorter);
	table->nr_skipped += sorter->rows.count - kept;
	sorter->rows.count = kept;
}

/* Drops the rows that cannot be within the limit, so that memory does not grow past it. */
static int drop_rows(struct pl_table *table)
{
	struct pl_sorter *sorter = table->sorter;

	sort_and_cut(table);

	pl_cleanup(pl_line_free) struct pl_line old = sorter->packed;

	sorter->packed = (struct pl_line){ 0 };
	pl_vec_for_each(row, &sorter->rows) {
		unpack_row(table, old.bytes.items + row->cells_at);
		*row = pack_row(table);
	}
	return sorter->packed.lacked_memory ? pl_fail_memory() : 0;
}

int pl_sort_keep_row(struct pl_table *table)
{
	if (!table->sorter)
		PL_TRY(start_sorter(table));

	struct pl_sorter *sorter = table->sorter;

	PL_TRY(pl_vec_push(&sorter->rows, pack_row(table)));
	if (sorter->packed.lacked_memory)
		return pl_fail_memory();
	return sorter->rows.count == 2 * table->outlet->limit ? drop_rows(table) : 0;
}

static int put_sorted_rows(struct pl_table *table, int (*put)(struct pl_table *table))
{
	const struct pl_sorter *sorter = table->sorter;
	const char *packed = sorter->packed.bytes.items;

	sort_and_cut(table);
	for (size_t i = 0; i < sorter->rows.count; i++) {
		/* The sorted rows lie all over the memory, so each is fetched before its turn. */
		if (i + ROWS_AHEAD < sorter->rows.count)
			__builtin_prefetch(packed + sorter->rows.items[i + ROWS_AHEAD].cells_at);
		unpack_row(table, packed + sorter->rows.items[i].cells_at);
		PL_TRY(put(table));
	}
	return 0;
}

int pl_sort_put_rows(struct pl_table *table, int (*put)(struct pl_table *table))
{
	int err = table->error ?: table->sorter ? 0 : start_sorter(table);

	if (!table->sorter)
		return err;
	err = err ?: put_sorted_rows(table, put);
	pl_line_free(&table->sorter->packed);
	pl_vec_free(&table->sorter->rows);
	free(pl_steal(&table->sorter));
	return err;
}

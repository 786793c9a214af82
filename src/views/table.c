#include "views/table.h"

#include <math.h>
#include <stdarg.h>
#include <string.h>

#include "base/error.h"
#include "base/progress.h"
#include "views/sort.h"
#include "views/window.h"

void pl_table_column(struct pl_table *table, struct pl_column column)
{
	if (!table->error)
		table->error = pl_vec_push(&table->columns, column);
}

void pl_table_columns(struct pl_table *table, const struct pl_column *columns, size_t count)
{
	for (size_t i = 0; i < count; i++)
		pl_table_column(table, columns[i]);
}

const char *pl_table_keep(struct pl_table *table, const char *format, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);
	int length = vasprintf(&text, format, arguments);
	va_end(arguments);

	if (length >= 0 && pl_vec_push(&table->strings, text) == 0)
		return text;
	if (length >= 0)
		free(text);
	table->error = pl_fail_memory();
	return "";
}

PL_INLINE void put_cell(struct pl_table *table, struct pl_cell cell)
{
	if (likely(table->cells.count < table->cells.capacity))
		table->cells.items[table->cells.count++] = cell;
	else if (!table->error)
		table->error = pl_vec_push(&table->cells, cell);
}

void pl_table_text(struct pl_table *table, const char *text)
{
	put_cell(table, (struct pl_cell){ PL_NO_FIGURE, text });
}

void pl_table_figure(struct pl_table *table, struct pl_figure figure)
{
	put_cell(table, (struct pl_cell){ figure, NULL });
}

void pl_table_sum(struct pl_table *table, struct pl_figure figure)
{
	if (pl_known(figure))
		figure.quality = pl_quality_of_sums(table->overview, figure.quality);
	pl_table_figure(table, figure);
}

void pl_table_number(struct pl_table *table, uint64_t number)
{
	pl_table_figure(table, pl_measured(number));
}

void pl_table_real(struct pl_table *table, double number)
{
	if (!isfinite(number))
		pl_table_figure(table, PL_NO_FIGURE);
	else if (number >= 0 && pl_is_whole(number))
		pl_table_number(table, (uint64_t)number);
	else
		put_cell(table, (struct pl_cell){ pl_measured(1), NULL, true, number });
}

void pl_table_rated_real(struct pl_table *table, double number, enum perfloom_quality quality)
{
	/* The page sorts by the figure. */
	double millionths = fmin(fmax(number * PL_RATIO_ONE, 0), 0x1p62);

	if (isfinite(number))
		put_cell(table,
			 (struct pl_cell){ { (uint64_t)millionths, quality }, NULL, true, number });
	else
		pl_table_figure(table, PL_NO_FIGURE);
}

void pl_table_duration(struct pl_table *table, uint64_t start_ns, uint64_t end_ns)
{
	bool known = start_ns != PERFLOOM_UNKNOWN && end_ns != PERFLOOM_UNKNOWN;

	pl_table_number(table, known ? pl_minus(end_ns, start_ns) : PERFLOOM_UNKNOWN);
}

void pl_link_columns(struct pl_table *table)
{
	static const struct pl_column columns[] = {
		{ "process_id", PL_ID, PL_FOR_PROGRAMS },
		{ "thread_id", PL_ID, PL_FOR_PROGRAMS },
		{ "region_id", PL_ID, PL_FOR_PROGRAMS },
		{ "device_id", PL_ID, PL_FOR_PROGRAMS },
	};

	if (table->outlet->format->links_rows)
		pl_table_columns(table, columns, ARRAY_SIZE(columns));
}

void pl_link_cells(struct pl_table *table, struct pl_row_links links)
{
	if (!table->outlet->format->links_rows)
		return;
	pl_table_number(table, links.process_id);
	pl_table_number(table, links.thread_id);
	pl_table_number(table, links.region_id);
	pl_table_number(table, links.device_id);
}

static void note_qualities(struct pl_table *table)
{
	for (size_t i = 0; i < table->columns.count; i++) {
		struct pl_column *column = &table->columns.items[i];
		const struct pl_cell *cell = &table->cells.items[i];

		column->has_values |= cell->text || (pl_known(cell->figure) &&
						     (cell->figure.value || !column->optional));
		if (pl_known(cell->figure))
			column->quality = pl_worse(column->quality, cell->figure.quality);
	}
}

static int put_row(struct pl_table *table)
{
	if (table->outlet->limit && table->nr_rows == table->outlet->limit) {
		table->nr_skipped++;
	} else {
		pl_progress_end();
		note_qualities(table);
		table->error = table->outlet->format->row(table);
		table->nr_rows += !table->error;
	}
	table->cells.count = 0;
	if (!table->error && ferror_unlocked(table->outlet->file))
		table->error = pl_fail_errno("cannot write the report");
	return table->error;
}

static bool is_sorted(const struct pl_table *table)
{
	return table->query && table->query->sort;
}

int pl_table_end_row(struct pl_table *table)
{
	if (table->error || !is_sorted(table))
		return table->error ?: put_row(table);
	table->error = pl_sort_keep_row(table);
	table->cells.count = 0;
	return table->error;
}

int pl_table_finish(struct pl_table *table, int filled)
{
	table->error = table->error ?: filled;
	if (is_sorted(table))
		table->error = pl_sort_put_rows(table, put_row);
	pl_progress_end();

	int err = table->outlet->format->finish(table);

	pl_vec_for_each(text, &table->strings)
		free(*text);
	pl_vec_free(&table->strings);
	pl_vec_free(&table->columns);
	pl_vec_free(&table->cells);
	pl_line_free(&table->line);
	pl_line_free(&table->row_quality);
	return table->error ?: err;
}

int pl_flush_file(FILE *file, const char *what)
{
	return fflush(file) != 0 || ferror(file) ? pl_fail_errno("cannot write %s", what) : 0;
}

struct pl_figure pl_ratio(struct pl_figure numerator, struct pl_figure denominator)
{
	if (!pl_known(numerator) || !pl_known(denominator) || !denominator.value ||
	    denominator.quality == PERFLOOM_PARTIAL)
		return PL_NO_FIGURE;
	return (struct pl_figure){ pl_mul_div(numerator.value, PL_RATIO_ONE, denominator.value),
				   pl_worse(numerator.quality, denominator.quality) };
}

bool pl_table_has_figures(const struct pl_table *table)
{
	pl_vec_for_each(column, &table->columns)
		if (pl_has_quality(column))
			return true;
	return false;
}

static bool is_rated(const struct pl_table *table, size_t i)
{
	return pl_table_shows(table, i) && pl_has_quality(&table->columns.items[i]) &&
	       pl_known(table->cells.items[i].figure);
}

const char *pl_row_quality(struct pl_table *table)
{
	struct pl_line *text = &table->row_quality;
	unsigned int seen = 0;

	for (size_t i = 0; i < table->columns.count; i++)
		if (is_rated(table, i))
			seen |= 1U << table->cells.items[i].figure.quality;
	if (!(seen & (seen - 1)))
		return seen ? pl_quality_name(__builtin_ctz(seen)) : "";
	text->bytes.count = 0;
	for (size_t i = 0; i < table->columns.count; i++) {
		enum perfloom_quality quality = table->cells.items[i].figure.quality;

		if (is_rated(table, i) && quality != PERFLOOM_MEASURED)
			pl_line_format(text, "%s%s=%s", text->bytes.count ? " " : "",
				       table->columns.items[i].name, pl_quality_name(quality));
	}
	pl_line_add(text, "", 1);
	return text->lacked_memory ? NULL : text->bytes.items;
}

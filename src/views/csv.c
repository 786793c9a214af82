#include "views/csv.h"

#include <inttypes.h>
#include <string.h>

#include "base/error.h"
#include "views/table.h"

void pl_csv_text(FILE *out, const char *text)
{
	bool quoted = strpbrk(text, "\",\r\n");
	char first = text[strspn(text, " ")];

	if (quoted)
		fputc('"', out);
	if (first && strchr("=+-@\t\r", first))
		fputc('\'', out);
	for (; *text; text++) {
		if (*text == '"')
			fputc('"', out);
		fputc(*text, out);
	}
	if (quoted)
		fputc('"', out);
}

static void write_header(const struct pl_table *table)
{
	FILE *out = table->outlet->file;

	for (size_t i = 0, written = 0; i < table->columns.count; i++) {
		if (pl_table_shows(table, i)) {
			fputs(written++ ? "," : "", out);
			pl_csv_text(out, table->columns.items[i].name);
		}
	}
	fputs(pl_table_has_figures(table) ? ",quality" PL_CSV_LINE_END : PL_CSV_LINE_END, out);
}

static void write_cell(FILE *out, enum pl_column_kind kind, const struct pl_cell *cell)
{
	if (cell->text)
		pl_csv_text(out, cell->text);
	else if (cell->is_real)
		fprintf(out, pl_is_whole(cell->real) ? "%.0f" : "%.12g", cell->real);
	else if (pl_known(cell->figure) && (kind == PL_RATIO || kind == PL_PERCENT))
		fprintf(out, "%.6f", (double)cell->figure.value / PL_RATIO_ONE);
	else if (pl_known(cell->figure))
		fprintf(out, "%" PRIu64, cell->figure.value);
}

static int write_csv_row(struct pl_table *table)
{
	pl_autofree char *quality = pl_row_quality(table);
	FILE *out = table->outlet->file;

	if (!quality)
		return pl_fail_memory();
	if (!table->nr_rows)
		write_header(table);
	for (size_t i = 0, written = 0; i < table->columns.count; i++) {
		if (pl_table_shows(table, i)) {
			fputs(written++ ? "," : "", out);
			write_cell(out, table->columns.items[i].kind, &table->cells.items[i]);
		}
	}
	if (pl_table_has_figures(table)) {
		fputc(',', out);
		pl_csv_text(out, quality);
	}
	fputs(PL_CSV_LINE_END, out);
	return 0;
}

static int finish_csv(struct pl_table *table)
{
	if (!table->nr_rows && !table->error)
		write_header(table);
	return 0;
}

const struct pl_format pl_csv_format = { "csv", PL_FOR_PROGRAMS, write_csv_row, finish_csv };

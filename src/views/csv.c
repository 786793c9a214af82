#include "views/csv.h"

#include <string.h>

#include "base/error.h"
#include "views/table.h"

static bool needs_quotes(const char *text)
{
	return strpbrk(text, "\",\r\n");
}

static bool looks_like_formula(const char *text)
{
	while (*text == ' ')
		text++;
	return *text == '=' || *text == '+' || *text == '-' || *text == '@' || *text == '\t' ||
	       *text == '\r';
}

void pl_csv_text(FILE *out, const char *text)
{
	bool quoted = needs_quotes(text);

	if (quoted)
		fputc('"', out);
	if (looks_like_formula(text))
		fputc('\'', out);
	for (size_t length; *text; text += length) {
		length = 1 + strcspn(text + 1, "\"");
		if (*text == '"')
			fputc('"', out);
		fwrite(text, 1, length, out);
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

static void add_text(struct pl_table *table, const char *text)
{
	if (!needs_quotes(text) && !looks_like_formula(text))
		pl_line_text(&table->line, text);
	else if (pl_line_write(&table->line, table->outlet->file) == 0)
		pl_csv_text(table->outlet->file, text);
}

static void add_cell(struct pl_table *table, enum pl_column_kind kind, const struct pl_cell *cell)
{
	if (cell->text)
		add_text(table, cell->text);
	else if (cell->is_real)
		pl_line_format(&table->line, pl_is_whole(cell->real) ? "%.0f" : "%.12g",
			       cell->real);
	else if (pl_known(cell->figure) && (kind == PL_RATIO || kind == PL_PERCENT))
		pl_line_format(&table->line, "%.6f", (double)cell->figure.value / PL_RATIO_ONE);
	else if (pl_known(cell->figure))
		pl_line_number(&table->line, cell->figure.value);
}

static int write_csv_row(struct pl_table *table)
{
	const char *quality = pl_row_quality(table);

	if (!quality)
		return pl_fail_memory();
	if (!table->nr_rows)
		write_header(table);
	for (size_t i = 0, written = 0; i < table->columns.count; i++) {
		if (!pl_table_shows(table, i))
			continue;
		if (written++)
			pl_line_text(&table->line, ",");
		add_cell(table, table->columns.items[i].kind, &table->cells.items[i]);
	}
	if (pl_table_has_figures(table)) {
		pl_line_text(&table->line, ",");
		add_text(table, quality);
	}
	pl_line_text(&table->line, PL_CSV_LINE_END);
	return pl_line_write(&table->line, table->outlet->file);
}

static int finish_csv(struct pl_table *table)
{
	if (!table->nr_rows && !table->error)
		write_header(table);
	return 0;
}

const struct pl_format pl_csv_format = { "csv", PL_FOR_PROGRAMS, write_csv_row, finish_csv };

/* A table in Markdown. It waits for the last row, to know which columns are empty. */
#include "views/markdown.h"

#include "base/error.h"
#include "views/human.h"

#define WIDEST_TEXT 100
/* With this many of the widest rows, a comment stays well within GitHub's 65,536 characters. */
#define MOST_ROWS 60

static size_t longest_run(const char *text, const char *characters)
{
	size_t longest = 0;

	for (; *text; text++)
		longest = pl_max(longest, strspn(text, characters));
	return longest;
}

/* A table's cells are split at each bar before their spans are read, unless it is escaped. */
static int add_code(struct pl_line *line, const char *text, size_t most, bool in_table)
{
	size_t width;
	pl_autofree char *printable = pl_printable(text, most, &width);

	if (!printable)
		return pl_fail_memory();
	if (!*printable)
		return 0;

	size_t nr_ticks = longest_run(printable, "`") + 1;
	/* Readers drop one blank from each end of a span. */
	const char *padding = nr_ticks > 1 || *printable == ' ' ? " " : "";

	for (size_t i = 0; i < nr_ticks; i++)
		pl_line_text(line, "`");
	pl_line_text(line, padding);
	for (const char *at = printable; *at; at++) {
		if (in_table && *at == '|')
			pl_line_text(line, "\\");
		pl_line_add(line, at, 1);
	}
	pl_line_text(line, padding);
	for (size_t i = 0; i < nr_ticks; i++)
		pl_line_text(line, "`");
	return 0;
}

int pl_put_name(const struct pl_outlet *outlet, const char *text, size_t most)
{
	pl_cleanup(pl_line_free) struct pl_line line = { 0 };

	if (pl_is_markdown(outlet))
		return add_code(&line, text, most, false) ?: pl_line_write(&line, outlet->file);
	pl_put_printable(outlet, text, most);
	return 0;
}

/* The marks of quality in front of our own numbers are markup too. */
static void add_words(struct pl_line *line, const char *words)
{
	if (*words && strchr("*~>", *words))
		pl_line_text(line, "\\");
	pl_line_text(line, words);
}

/* The state is a line with all the cells so far, each of which ends with a zero byte. */
static int keep_markdown_row(struct pl_table *table)
{
	struct pl_line *cells = table->state = table->state ?: calloc(1, sizeof(*cells));

	if (!cells)
		return pl_fail_memory();
	for (size_t i = 0; i < table->columns.count && table->nr_rows < MOST_ROWS; i++) {
		const struct pl_cell *cell = &table->cells.items[i];
		enum pl_column_kind kind = table->columns.items[i].kind;

		if (pl_table_shows(table, i) && kind == PL_TEXT)
			PL_TRY(add_code(cells, cell->text ?: "", WIDEST_TEXT, true));
		else if (pl_table_shows(table, i))
			add_words(cells,
				  kind == PL_WORDED ?
					  cell->text ?: "" :
					  pl_human_figure(table->outlet, kind, cell->figure).text);
		pl_line_add(cells, "", 1);
	}
	return cells->lacked_memory ? pl_fail_memory() : 0;
}

static bool is_shown(const struct pl_table *table, size_t column)
{
	return pl_table_shows(table, column) && pl_is_worth_showing(&table->columns.items[column]);
}

static void print_rows(const struct pl_table *table, const char *cell)
{
	const struct pl_column *columns = table->columns.items;
	FILE *out = table->outlet->file;

	for (size_t i = 0; i < table->columns.count; i++)
		if (is_shown(table, i))
			fprintf(out, "| %s ", columns[i].heading ?: columns[i].name);
	fputs("|\n", out);
	for (size_t i = 0; i < table->columns.count; i++)
		if (is_shown(table, i))
			fputs(columns[i].kind == PL_TEXT ? "|:--" : "|--:", out);
	fputs("|\n", out);
	for (size_t row = 0; row < pl_min(table->nr_rows, MOST_ROWS); row++) {
		for (size_t i = 0; i < table->columns.count; i++, cell += strlen(cell) + 1)
			if (is_shown(table, i))
				fprintf(out, "| %s ", cell);
		fputs("|\n", out);
	}
	if (table->nr_rows > MOST_ROWS)
		fputs("\nThe table is cut here.\n", out);
	else if (table->nr_skipped)
		fprintf(out, "\nAnd %s more.\n", pl_human_count(table->nr_skipped).text);
}

static int finish_markdown(struct pl_table *table)
{
	struct pl_line *cells = table->state;

	if (!table->error && cells)
		print_rows(table, cells->bytes.items);
	else if (!table->error)
		fprintf(table->outlet->file, "No %s has changed.\n", table->view);
	if (cells)
		pl_line_free(cells);
	free(cells);
	return 0;
}

const struct pl_format pl_markdown_format = { "markdown", PL_FOR_PEOPLE, keep_markdown_row,
					      finish_markdown };

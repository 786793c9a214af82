/* A table as text for people. It waits for the last row, to know how wide the columns are. */
#include <string.h>

#include "base/error.h"
#include "views/human.h"
#include "views/view.h"

#define WIDEST_TEXT 72
#define GAP 2

struct piece {
	char *text;
	size_t width;
	enum pl_style style;
};

/* The headings and then the rows, each with a piece for every column. */
typedef PL_VEC(struct piece) piece_list;

static int add_piece(piece_list *pieces, const char *text, enum pl_style style, size_t most)
{
	struct piece piece = { .style = style };

	piece.text = pl_printable(text, most, &piece.width);
	if (piece.text && pl_vec_push(pieces, piece) == 0)
		return 0;
	free(piece.text);
	return pl_fail_memory();
}

static int add_cell(struct pl_table *table, size_t i)
{
	const struct pl_cell *cell = &table->cells.items[i];
	enum pl_column_kind kind = table->columns.items[i].kind;

	if (cell->is_real && pl_table_shows(table, i)) {
		struct pl_words words;

		snprintf(words.text, sizeof(words.text), "%.6g", cell->real);
		return add_piece(table->state, words.text, PL_PLAIN, WIDEST_TEXT);
	}
	if (!pl_table_shows(table, i) || kind == PL_TEXT || kind == PL_WORDED)
		return add_piece(table->state, cell->text ? cell->text : "", PL_PLAIN,
				 table->columns.items[i].is_wide ? SIZE_MAX : WIDEST_TEXT);
	return add_piece(table->state, pl_human_figure(table->outlet, kind, cell->figure).text,
			 !pl_known(cell->figure) || kind == PL_ID ? PL_DIM :
			 cell->figure.quality > PERFLOOM_MEASURED ? PL_YELLOW :
								    PL_PLAIN,
			 WIDEST_TEXT);
}

static int keep_text_row(struct pl_table *table)
{
	if (!table->state) {
		table->state = calloc(1, sizeof(piece_list));
		if (!table->state)
			return pl_fail_memory();
		pl_vec_for_each(column, &table->columns)
			PL_TRY(add_piece(table->state, column->heading ?: column->name, PL_BOLD,
					 WIDEST_TEXT));
	}
	for (size_t i = 0; i < table->columns.count; i++)
		PL_TRY(add_cell(table, i));
	return 0;
}

static void print_row(const struct pl_table *table, const struct piece *row, const size_t *widths)
{
	const struct pl_outlet *outlet = table->outlet;
	size_t blanks = 0; /* Written only before more text, so that no line ends with blanks. */

	for (size_t i = 0; i < table->columns.count; i++) {
		size_t padding = widths[i] - row[i].width;
		bool left = table->columns.items[i].kind == PL_TEXT;

		if (!pl_table_shows(table, i) || !pl_is_worth_showing(&table->columns.items[i]))
			continue;
		blanks += GAP + (left ? 0 : padding);
		if (row[i].width) {
			fprintf(outlet->file, "%*s", (int)blanks, "");
			blanks = 0;
			if (row[i].style)
				pl_set_style(outlet, row[i].style);
			fputs(row[i].text, outlet->file);
			if (row[i].style)
				pl_set_style(outlet, PL_PLAIN);
		}
		blanks += left ? padding : 0;
	}
	fputc('\n', outlet->file);
}

static void print_rows(const struct pl_table *table, const piece_list *pieces)
{
	size_t nr_columns = table->columns.count, widths[nr_columns];

	memset(widths, 0, sizeof(widths));
	for (size_t i = 0; i < pieces->count; i++)
		widths[i % nr_columns] = pl_max(widths[i % nr_columns], pieces->items[i].width);
	for (size_t i = 0; i < pieces->count; i += nr_columns)
		print_row(table, &pieces->items[i], widths);
}

/* The view that --by has named. NULL in a summary, and if the table shows no profile. */
static const struct pl_view *chosen_view(const struct pl_table *table)
{
	return table->query ? table->query->view : NULL;
}

static void print_omission(const struct pl_table *table)
{
	FILE *out = table->outlet->file;

	fprintf(out, "  ... and %s more", pl_human_count(table->nr_skipped).text);
	if (chosen_view(table))
		fputs(", past --limit\n", out);
	else
		fprintf(out, "; '--by %s' shows all\n", table->view);
}

static void print_absence(const struct pl_table *table)
{
	const char *advice = chosen_view(table) ? chosen_view(table)->how_to_get : NULL;

	fprintf(table->outlet->file, "  No %s to show.%s%s\n", table->view, advice ? " " : "",
		advice ? advice : "");
}

static int finish_text(struct pl_table *table)
{
	piece_list *pieces = table->state;

	if (!pieces) {
		if (!table->error)
			print_absence(table);
		return 0;
	}
	if (!table->error)
		print_rows(table, pieces);
	if (!table->error && table->nr_skipped && !table->outlet->hides_omissions)
		print_omission(table);
	pl_vec_for_each(piece, pieces)
		free(piece->text);
	pl_vec_free(pieces);
	free(pieces);
	return 0;
}

const struct pl_format pl_text_format = { "table", PL_FOR_PEOPLE, keep_text_row, finish_text };

/* A table as text for people. It waits for the last row, to know how wide the columns are. */
#include <string.h>

#include "base/error.h"
#include "base/names.h"
#include "views/human.h"
#include "views/view.h"

#define WIDEST_TEXT 72
#define GAP 2

/* The text of a cell follows its head, unless the piece repeats a text that is kept apart. */
struct piece {
	uint8_t style;
	uint8_t length; /* of the text, which is as wide as it is long; or KEPT_TEXT */
};

/* In place of a length: the id of a kept text follows. */
#define KEPT_TEXT UINT8_MAX

struct printable {
	char *text;
	size_t length, width;
};

struct text_table {
	/* The headings and then the rows, each with a piece for every column that people may see.
	 */
	struct pl_line pieces;
	/* Rows repeat their texts, so each is made printable once. The first set is cut to width.
	 */
	struct text_set {
		struct pl_names originals;
		PL_VEC(struct printable) printables;
	} texts[2];
	struct text_column {
		size_t width;
		unsigned int marks; /* They get into the legend only if the column is shown. */
	} columns[];
};

static void free_text_table(struct text_table *self)
{
	for (size_t i = 0; i < ARRAY_SIZE(self->texts); i++) {
		pl_vec_for_each(printable, &self->texts[i].printables)
			free(printable->text);
		pl_vec_free(&self->texts[i].printables);
		pl_names_free(&self->texts[i].originals);
	}
	pl_line_free(&self->pieces);
	free(self);
}

/* Gives the id of the text, or 0 if there is no memory. */
static uint32_t keep_text(struct text_set *set, const char *text, size_t most)
{
	uint32_t id = pl_names_add(&set->originals, text, strlen(text));
	struct printable printable;

	if (id <= set->printables.count)
		return id;
	printable.text = pl_printable(text, most, &printable.width);
	printable.length = printable.text ? strlen(printable.text) : 0;
	if (printable.text && pl_vec_push(&set->printables, printable) == 0)
		return id;
	free(printable.text);
	return 0;
}

static int add_text(struct pl_table *table, size_t column, const char *text, enum pl_style style)
{
	struct text_table *self = table->state;
	bool is_wide = table->columns.items[column].is_wide;
	struct text_set *set = &self->texts[is_wide];
	uint32_t id = keep_text(set, text, is_wide ? SIZE_MAX : WIDEST_TEXT);
	struct piece piece = { style, KEPT_TEXT };

	if (!id)
		return pl_fail_memory();
	pl_line_add(&self->pieces, (char *)&piece, sizeof(piece));
	pl_line_add(&self->pieces, (char *)&id, sizeof(id));
	self->columns[column].width =
		pl_max(self->columns[column].width, set->printables.items[id - 1].width);
	return 0;
}

static void add_words(struct text_table *self, size_t column, const char *words,
		      enum pl_style style)
{
	struct piece piece = { style, (uint8_t)strlen(words) };

	pl_line_add(&self->pieces, (char *)&piece, sizeof(piece));
	pl_line_add(&self->pieces, words, piece.length);
	self->columns[column].width = pl_max(self->columns[column].width, piece.length);
}

static int add_cell(struct pl_table *table, size_t i)
{
	const struct pl_cell *cell = &table->cells.items[i];
	enum pl_column_kind kind = table->columns.items[i].kind;

	if (cell->is_real) {
		struct pl_words words;

		snprintf(words.text, sizeof(words.text), "%.6g", cell->real);
		add_words(table->state, i, words.text, PL_PLAIN);
	} else if (cell->text && (kind == PL_TEXT || kind == PL_WORDED)) {
		return add_text(table, i, cell->text, PL_PLAIN);
	} else if (kind == PL_TEXT || kind == PL_WORDED) {
		add_words(table->state, i, "", PL_PLAIN);
	} else {
		struct text_table *self = table->state;
		struct pl_outlet marked = { .marks = self->columns[i].marks };

		add_words(self, i, pl_human_figure(&marked, kind, cell->figure).text,
			  !pl_known(cell->figure) || kind == PL_ID ? PL_DIM :
			  cell->figure.quality > PERFLOOM_MEASURED ? PL_YELLOW :
								     PL_PLAIN);
		self->columns[i].marks = marked.marks;
	}
	return 0;
}

static int add_headings(struct pl_table *table)
{
	table->state = calloc(1, sizeof(struct text_table) +
					 table->columns.count * sizeof(struct text_column));
	if (!table->state)
		return pl_fail_memory();
	for (size_t i = 0; i < table->columns.count; i++) {
		const struct pl_column *column = &table->columns.items[i];

		if (pl_table_shows(table, i))
			PL_TRY(add_text(table, i, column->heading ?: column->name, PL_BOLD));
	}
	return 0;
}

static int keep_text_row(struct pl_table *table)
{
	if (!table->state)
		PL_TRY(add_headings(table));
	for (size_t i = 0; i < table->columns.count; i++)
		if (pl_table_shows(table, i))
			PL_TRY(add_cell(table, i));
	return ((struct text_table *)table->state)->pieces.lacked_memory ? pl_fail_memory() : 0;
}

/* Reads the piece at `*at`, and moves that on to the next. */
static struct printable take_piece(const struct text_set *set, char **at, enum pl_style *style)
{
	struct piece piece;
	uint32_t id;

	memcpy(&piece, *at, sizeof(piece));
	*at += sizeof(piece);
	*style = piece.style;
	if (piece.length != KEPT_TEXT) {
		*at += piece.length;
		return (struct printable){ *at - piece.length, piece.length, piece.length };
	}
	memcpy(&id, *at, sizeof(id));
	*at += sizeof(id);
	return set->printables.items[id - 1];
}

static int print_row(struct pl_table *table, char **at)
{
	const struct text_table *self = table->state;
	struct pl_line *line = &table->line;
	size_t blanks = 0; /* Written only before more text, so that no line ends with blanks. */

	for (size_t i = 0; i < table->columns.count; i++) {
		const struct pl_column *column = &table->columns.items[i];
		enum pl_style style;

		if (!pl_table_shows(table, i))
			continue;

		struct printable piece = take_piece(&self->texts[column->is_wide], at, &style);
		size_t padding = self->columns[i].width - piece.width;
		bool left = column->kind == PL_TEXT, is_styled = style && table->outlet->colour;

		if (!pl_is_worth_showing(column))
			continue;
		table->outlet->marks |= self->columns[i].marks;
		blanks += GAP + (left ? 0 : padding);
		if (piece.width) {
			pl_line_blanks(line, blanks);
			blanks = 0;
			if (is_styled)
				pl_line_format(line, PL_STYLE_FORMAT, style);
			pl_line_add(line, piece.text, piece.length);
			if (is_styled)
				pl_line_format(line, PL_STYLE_FORMAT, PL_PLAIN);
		}
		blanks += left ? padding : 0;
	}
	pl_line_text(line, "\n");
	return pl_line_write(line, table->outlet->file);
}

static int print_rows(struct pl_table *table)
{
	char *at = ((struct text_table *)table->state)->pieces.bytes.items;

	for (size_t row = 0; row <= table->nr_rows; row++)
		PL_TRY(print_row(table, &at));
	return 0;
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
	if (!table->state) {
		if (!table->error)
			print_absence(table);
		return 0;
	}

	int err = table->error ? 0 : print_rows(table);

	if (!table->error && !err && table->nr_skipped && !table->outlet->hides_omissions)
		print_omission(table);
	free_text_table(table->state);
	return err;
}

const struct pl_format pl_text_format = { "table", PL_FOR_PEOPLE, keep_text_row, finish_text };

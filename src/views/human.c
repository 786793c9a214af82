#include "views/human.h"

#include <string.h>
#include <wchar.h>

#include "base/print.h"
#include "views/window.h"

#define ELLIPSIS "..."
#define LINE_WIDTH 80
#define UNKNOWN_MARK PL_NR_QUALITIES

static const char *const meanings[PL_NR_QUALITIES + 1] = {
	[PERFLOOM_SCALED] = "scaled: counted part of the time, since it shared a counter",
	[PERFLOOM_ESTIMATED] = "estimated: worked out from another quantity, or simulated",
	[PERFLOOM_PARTIAL] = "partial: some of the work was not seen, so it is at least this",
	[UNKNOWN_MARK] = "unknown: it could not be measured",
};

static const char *mark_for(unsigned int index)
{
	return index == UNKNOWN_MARK ? "-" : pl_quality_mark(index);
}

struct pl_words pl_human_time(uint64_t ns)
{
	struct pl_words words;

	pl_print_duration(&PL_PRINTER(words.text, -1), ns);
	return words;
}

struct pl_words pl_name_copy(const char *direction)
{
	struct pl_words words = { "copy" };

	if (strcmp(direction, "fill") == 0)
		return (struct pl_words){ "fill" };
	if (strlen(direction) < sizeof(words.text) - sizeof("copy "))
		stpcpy(stpcpy(words.text, "copy "), direction);
	return words;
}

struct pl_words pl_human_count(uint64_t count)
{
	struct pl_words words = { 0 };
	char digits[PL_MOST_DIGITS], *to = words.text;
	ptrdiff_t length = pl_put_digits(digits, count) - digits;

	for (int i = 0; i < length; i++) {
		if (i && (length - i) % 3 == 0)
			*to++ = ',';
		*to++ = digits[i];
	}
	return words;
}

static struct pl_words bare_number(enum pl_column_kind kind, uint64_t value)
{
	double ratio = (double)value / PL_RATIO_ONE;
	struct pl_words words;

	if (kind == PL_TIME)
		return pl_human_time(value);
	if (kind == PL_COUNT)
		return pl_human_count(value);
	if (kind == PL_PERCENT)
		snprintf(words.text, sizeof(words.text), "%.1f%%", 100 * ratio);
	else if (kind == PL_RATIO)
		snprintf(words.text, sizeof(words.text), "%.2f", ratio);
	else
		*pl_put_digits(words.text, value) = '\0';
	return words;
}

struct pl_words pl_human_figure(struct pl_outlet *outlet, enum pl_column_kind kind,
				struct pl_figure figure)
{
	unsigned int index = pl_known(figure) ? figure.quality : UNKNOWN_MARK;
	const char *mark = mark_for(index);
	struct pl_words words;

	/* A ratio that is missing needs no explanation of its own. */
	if (pl_known(figure) || kind == PL_COUNT || kind == PL_TIME)
		outlet->marks |= 1U << index;
	if (!*mark)
		return bare_number(kind, figure.value);
	stpcpy(stpcpy(words.text, mark),
	       pl_known(figure) ? bare_number(kind, figure.value).text : "");
	return words;
}

/* Copies the first character to `piece`, escaped if need be. Gives its length in `text`. */
static size_t spell(const char *text, char piece[static 16], size_t *width)
{
	mbstate_t state = { 0 };
	wchar_t c = 0;
	size_t length = mbrtowc(&c, text, MB_CUR_MAX, &state);

	if ((ssize_t)length <= 0) {
		*width = (size_t)snprintf(piece, 16, "\\x%02x", (unsigned char)*text);
		return 1;
	}
	if (c == '\n' || c == '\t' || c == '\r') {
		*width = (size_t)snprintf(piece, 16, "\\%c",
					  c == '\n' ? 'n' :
					  c == '\t' ? 't' :
						      'r');
	} else if (wcwidth(c) < 0 || pl_is_control((uint32_t)c)) {
		struct pl_printer printer = { piece, 16, .fd = -1 };

		pl_print_escape(&printer, (uint32_t)c, c < 0x80);
		*width = printer.length;
	} else {
		snprintf(piece, 16, "%.*s", (int)length, text);
		*width = (size_t)wcwidth(c);
	}
	return length;
}

/* Finds where to cut the text to fit `most` columns. If it is cut, `*width` counts the ellipsis. */
static const char *find_end(const char *text, size_t most, size_t *width)
{
	const char *cut = text;
	size_t cut_width = 0;

	for (*width = 0; *text;) {
		char piece[16];
		size_t piece_width;
		size_t length = spell(text, piece, &piece_width);

		if (*width + piece_width > most) {
			*width = cut_width + strlen(ELLIPSIS);
			return cut;
		}
		text += length;
		*width += piece_width;
		if (*width + strlen(ELLIPSIS) <= most) {
			cut = text;
			cut_width = *width;
		}
	}
	return text;
}

char *pl_printable(const char *text, size_t most, size_t *width)
{
	const char *end = find_end(text, most, width);
	/* No character takes more than four bytes of output for one of input. */
	char *copy = malloc(4 * (size_t)(end - text) + sizeof(ELLIPSIS)), *at = copy, piece[16];
	size_t piece_width;

	if (!copy)
		return NULL;
	while (text < end) {
		text += spell(text, piece, &piece_width);
		at = stpcpy(at, piece);
	}
	stpcpy(at, *end ? ELLIPSIS : "");
	return copy;
}

/* Gives the width written. It does not allocate, since it also prints "out of memory". */
static size_t put_spelled(FILE *file, const char *text, const char *end)
{
	size_t width = 0, piece_width;

	for (char piece[16]; text < end; width += piece_width) {
		text += spell(text, piece, &piece_width);
		fputs(piece, file);
	}
	return width;
}

void pl_put_printable(const struct pl_outlet *outlet, const char *text, size_t most)
{
	size_t width;
	const char *end = find_end(text, most, &width);

	put_spelled(outlet->file, text, end);
	fputs(*end ? ELLIPSIS : "", outlet->file);
}

void pl_set_style(const struct pl_outlet *outlet, enum pl_style style)
{
	if (outlet->colour)
		fprintf(outlet->file, PL_STYLE_FORMAT, style);
}

void pl_put_label(const struct pl_outlet *outlet, const char *label)
{
	pl_set_style(outlet, PL_BOLD);
	fprintf(outlet->file, "%-14s", label);
	pl_set_style(outlet, PL_PLAIN);
}

void pl_put_paragraph(const struct pl_outlet *outlet, enum pl_style style, const char *label,
		      const char *text)
{
	size_t indent = strlen(label), column = indent;

	pl_set_style(outlet, style);
	fputs(label, outlet->file);
	pl_set_style(outlet, PL_PLAIN);
	for (const char *end; *text; text = end + (*end == ' ')) {
		end = strchrnul(text, ' ');
		if (column > indent && column + 1 + (size_t)(end - text) > LINE_WIDTH)
			column = (size_t)fprintf(outlet->file, "\n%*s", (int)indent, "") - 1;
		if (column > indent)
			column += (size_t)fprintf(outlet->file, " ");
		column += put_spelled(outlet->file, text, end);
	}
	fputc('\n', outlet->file);
}

void pl_put_note(const struct pl_outlet *outlet, const struct pl_note_record *note)
{
	pl_put_paragraph(outlet, note->is_loss ? PL_RED : PL_YELLOW,
			 note->is_loss ? "Lost: " : "Note: ", note->text);
}

void pl_put_window(const struct pl_outlet *outlet, const struct pl_overview *overview)
{
	if (pl_window_is_set(overview->window))
		pl_put_paragraph(outlet, PL_YELLOW, "Note: ", pl_describe_window(overview).text);
}

void pl_put_losses(const struct pl_outlet *outlet, const struct pl_overview *overview)
{
	pl_vec_for_each(note, &overview->notes)
		if (note->is_loss)
			pl_put_note(outlet, note);
}

void pl_put_legend(const struct pl_outlet *outlet)
{
	const char *gap = "\n";

	for (unsigned int i = 0; i < ARRAY_SIZE(meanings); i++) {
		if (meanings[i] && (outlet->marks & 1U << i)) {
			fprintf(outlet->file, "%s  %s %s\n", gap, mark_for(i), meanings[i]);
			gap = "";
		}
	}
}

/* Numbers and names as people read them. */
#pragma once

#include "views/table.h"

struct pl_words {
	char text[48];
};

/* Words a figure with its unit and its quality's mark, and notes the mark for the legend. */
struct pl_words pl_human_figure(struct pl_outlet *outlet, enum pl_column_kind kind,
				struct pl_figure figure);

struct pl_words pl_human_time(uint64_t ns);
struct pl_words pl_human_count(uint64_t count);

/* What a GPU's copy is called beside its kernels: "copy to-host" and the like, or "fill". */
struct pl_words pl_name_copy(const char *direction);

/*
 * Gives a copy with control characters escaped, so that it cannot steer a terminal. It is cut to
 * `most` columns, and `*width` gets its width. NULL if there is no memory.
 */
char *pl_printable(const char *text, size_t most, size_t *width);

void pl_put_printable(const struct pl_outlet *outlet, const char *text, size_t most);

enum pl_style {
	PL_PLAIN = 0,
	PL_BOLD = 1,
	PL_DIM = 2,
	PL_RED = 31,
	PL_GREEN = 32,
	PL_YELLOW = 33
};

#define PL_STYLE_FORMAT "\033[%dm"

void pl_set_style(const struct pl_outlet *outlet, enum pl_style style);

/* Starts a line of the summary. The texts after all labels are aligned. */
void pl_put_label(const struct pl_outlet *outlet, const char *label);

/* Writes a paragraph, filled to 80 columns, with `label` hanging in front. */
void pl_put_paragraph(const struct pl_outlet *outlet, enum pl_style style, const char *label,
		      const char *text);

void pl_put_note(const struct pl_outlet *outlet, const struct pl_note_record *note);

/* Writes a note on the part of the run that is shown, unless that is all of it. */
void pl_put_window(const struct pl_outlet *outlet, const struct pl_overview *overview);

/* Writes the notes about lost data, to go with a format that has no place for them. */
void pl_put_losses(const struct pl_outlet *outlet, const struct pl_overview *overview);

/* Explains the marks that have been shown. */
void pl_put_legend(const struct pl_outlet *outlet);

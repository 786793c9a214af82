/* The bytes of one row of output. A call of stdio for each cell is too slow for a large table. */
#pragma once

#include <stdio.h>

#include "base/vec.h"

#define PL_MOST_DIGITS 20

/* All zeros is an empty line. */
struct pl_line {
	PL_VEC(char) bytes;
	bool lacked_memory;
};

/* Gives room for `size` more bytes, of which the caller counts those that it uses; or NULL. */
static inline char *pl_line_room(struct pl_line *line, size_t size)
{
	if (likely(line->bytes.count + size < line->bytes.capacity) ||
	    pl_vec_reserve(&line->bytes.items, &line->bytes.capacity, line->bytes.count + size + 1,
			   1))
		return line->bytes.items + line->bytes.count;
	line->lacked_memory = true;
	return NULL;
}

static inline void pl_line_add(struct pl_line *line, const char *bytes, size_t size)
{
	char *to = pl_line_room(line, size);

	if (to) {
		memcpy(to, bytes, size);
		line->bytes.count += size;
	}
}

static inline void pl_line_text(struct pl_line *line, const char *text)
{
	pl_line_add(line, text, strlen(text));
}

/* Writes at most PL_MOST_DIGITS, and no terminator. Gives their end. */
char *pl_put_digits(char *to, uint64_t number);

static inline void pl_line_number(struct pl_line *line, uint64_t number)
{
	char *to = pl_line_room(line, PL_MOST_DIGITS);

	if (to)
		line->bytes.count += (size_t)(pl_put_digits(to, number) - to);
}

void pl_line_blanks(struct pl_line *line, size_t count);
void pl_line_format(struct pl_line *line, const char *format, ...) PL_PRINTF(2, 3);

/* Leaves the line empty. It fails if memory has run out; the file keeps its own errors. */
int pl_line_write(struct pl_line *line, FILE *file);

static inline void pl_line_free(struct pl_line *line)
{
	pl_vec_free(&line->bytes);
}

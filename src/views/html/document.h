/*
 * The data of a page while it is put together, and the file that it becomes. Small things are JSON.
 * Long lists are packed columns, in which a text is a number. page/data/format.js has the shapes.
 */
#pragma once

#include "base/names.h"
#include "views/html/packed.h"
#include "views/json.h"

struct pl_document {
	json_t *root;
	size_t limit; /* the most rows of a table; the limits of other lists follow from it */
	struct pl_names texts;
	struct pl_line columns; /* the bytes of all packed columns */
	bool lacked_memory;
};

void pl_document_free(struct pl_document *document);

/* Gives the number of a text, or 0 for NULL. A lack of memory shows when the page is written. */
uint32_t pl_document_text(struct pl_document *document, const char *text);

/* Empties the column into the document. Gives its place there, or NULL without memory. */
json_t *pl_document_take(struct pl_document *document, struct pl_packed *column);

int pl_document_write(struct pl_document *document, FILE *out);

#define PL_MOST_LIST_COLUMNS 12

/* Records of numbers, packed as they come. */
struct pl_list {
	const char *names[PL_MOST_LIST_COLUMNS];
	struct pl_packed columns[PL_MOST_LIST_COLUMNS];
};

#define pl_autolist pl_cleanup(pl_list_free)

/* Takes a number for each name. */
#define pl_list_add(list, ...) \
	pl_list_add_record(list, (const uint64_t[PL_MOST_LIST_COLUMNS]){ __VA_ARGS__ })

void pl_list_add_record(struct pl_list *list, const uint64_t *numbers);
void pl_list_free(struct pl_list *list);

/* Empties the list into the document, as a member of `object`. */
int pl_document_take_list(struct pl_document *document, json_t *object, const char *key,
			  struct pl_list *list);

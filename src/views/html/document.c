#include "views/html/document.h"

#include <zlib.h>

#include "views/table.h"

#define DATA_MARK "@DATA@"
#define COLUMNS_MARK "@COLUMNS@"

/* page/page.html with its styles and scripts inlined, which cmake/EmbedPage.cmake generates. */
extern const unsigned char pl_html_page[];

void pl_document_free(struct pl_document *document)
{
	json_decref(document->root);
	pl_names_free(&document->texts);
	pl_line_free(&document->columns);
}

uint32_t pl_document_text(struct pl_document *document, const char *text)
{
	uint32_t id = text ? pl_names_add(&document->texts, text, strlen(text)) : 0;

	document->lacked_memory |= text && !id;
	return id;
}

json_t *pl_document_take(struct pl_document *document, struct pl_packed *column)
{
	json_t *place = json_pack("[II]", (json_int_t)document->columns.bytes.count,
				  (json_int_t)column->count);

	if (column->count)
		pl_line_add(&document->columns, column->line.bytes.items, column->line.bytes.count);
	document->lacked_memory |= column->line.lacked_memory;
	pl_packed_free(column);
	return place;
}

void pl_list_add_record(struct pl_list *list, const uint64_t *numbers)
{
	for (size_t i = 0; i < PL_MOST_LIST_COLUMNS && list->names[i]; i++)
		pl_pack_number(&list->columns[i], numbers[i]);
}

void pl_list_free(struct pl_list *list)
{
	for (size_t i = 0; i < PL_MOST_LIST_COLUMNS; i++)
		pl_packed_free(&list->columns[i]);
}

int pl_document_take_list(struct pl_document *document, json_t *object, const char *key,
			  struct pl_list *list)
{
	json_t *places = json_object();

	PL_TRY(pl_json_set(object, key, places));
	for (size_t i = 0; i < PL_MOST_LIST_COLUMNS && list->names[i]; i++)
		PL_TRY(pl_json_set(places, list->names[i],
				   pl_document_take(document, &list->columns[i])));
	return 0;
}

static int add_texts(struct pl_document *document)
{
	json_t *texts = json_pack("[s]", "");

	PL_TRY(pl_json_set(document->root, "texts", texts));
	for (uint32_t id = 1; id <= pl_names_count(&document->texts); id++)
		PL_TRY(pl_json_append(texts, json_string(pl_names_text(&document->texts, id))));
	return 0;
}

/* Escapes each "<", which could end the script element. In JSON, it occurs only in strings. */
static int put_escaped(const char *bytes, size_t size, void *out)
{
	for (size_t i = 0; i < size; i++) {
		if (bytes[i] == '<')
			fputs("\\u003c", out);
		else
			putc_unlocked(bytes[i], out);
	}
	return 0;
}

static void put_base64(const unsigned char *bytes, size_t size, FILE *out)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

	for (size_t at = 0; at < size; at += 3) {
		uint32_t bits = 0;

		for (size_t i = at; i < at + 3; i++)
			bits = bits << 8 | (i < size ? bytes[i] : 0);
		for (size_t i = 0; i < 4; i++)
			putc_unlocked(at + i <= size ? digits[bits >> (18 - 6 * i) & 63] : '=',
				      out);
	}
}

/* Writes the page up to a mark, and gives what follows that. */
static const char *put_up_to(const char *html, const char *mark, FILE *out)
{
	const char *at = strstr(html, mark);

	fwrite(html, 1, (size_t)(at - html), out);
	return at + strlen(mark);
}

int pl_document_write(struct pl_document *document, FILE *out)
{
	uLongf size = compressBound(document->columns.bytes.count);
	pl_autofree Bytef *deflated = malloc(size);

	PL_TRY(add_texts(document));
	if (document->lacked_memory || document->columns.lacked_memory || !deflated ||
	    compress2(deflated, &size, (const Bytef *)document->columns.bytes.items,
		      document->columns.bytes.count, Z_BEST_SPEED) != Z_OK)
		return pl_fail_memory();

	const char *rest = put_up_to((const char *)pl_html_page, DATA_MARK, out);
	int failed = json_dump_callback(document->root, put_escaped, out, JSON_COMPACT);

	PL_TRY(pl_json_check());
	if (failed)
		return pl_fail(EINVAL, "cannot encode the data of the page");
	rest = put_up_to(rest, COLUMNS_MARK, out);
	put_base64(deflated, size, out);
	fputs(rest, out);
	return pl_flush_file(out, "the page");
}

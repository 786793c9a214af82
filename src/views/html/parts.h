/* The parts of the data behind the HTML page. The scripts in html/ draw them. */
#pragma once

#include "views/json.h"
#include "views/table.h"

/* html/page.html with its styles and scripts inlined, which cmake/EmbedPage.cmake generates. */
extern const unsigned char pl_html_page[];

/* Each adds its keys to `page`. */
int pl_html_add_flame(struct pl_profile *profile, const struct pl_query *query, json_t *page);
int pl_html_add_timeline(struct pl_profile *profile, json_t *page);
int pl_html_add_tables(struct pl_profile *profile, const struct pl_query *query, FILE *out,
		       json_t *page);

/* These take over `value`, which is NULL if memory ran out when it was made. */
int pl_html_set(json_t *object, const char *key, json_t *value);
int pl_html_append(json_t *array, json_t *value);

/* Long lists are flat, since a browser parses them much faster than one object a record. */
int pl_html_append_numbers(json_t *array, const uint64_t *numbers, size_t count);

/* The parts of the data behind the HTML page. The scripts in page/ draw them. */
#pragma once

#include "views/json.h"
#include "views/table.h"

/* page/page.html with its styles and scripts inlined, which cmake/EmbedPage.cmake generates. */
extern const unsigned char pl_html_page[];

/* Each adds its keys to `page`. */
int pl_html_add_flame(struct pl_profile *profile, const struct pl_query *query, json_t *page);
int pl_html_add_timeline(struct pl_profile *profile, json_t *page);
int pl_html_add_tables(struct pl_profile *profile, const struct pl_query *query, FILE *out,
		       json_t *page);

/* Appends a record to a flat list of numbers, which a browser parses much faster than objects. */
int pl_html_append_numbers(json_t *array, const uint64_t *numbers, size_t count);

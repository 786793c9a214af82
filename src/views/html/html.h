/* The page: one file that shows a profile, or the difference of two, with no network. */
#pragma once

#include "views/annotate/annotate.h"
#include "views/diff/diff.h"

#define PL_DEFAULT_PAGE_LIMIT 1000000

struct pl_page_request {
	struct pl_filter filter; /* Its kind of time is the one that the page opens with. */
	size_t limit;		 /* the most rows of a table, or 0 for the default */
	pl_source_folders sources;
};

/* Returned in place of 0 if source text was asked for, and none was found. */
#define PL_PAGE_LACKS_SOURCE 2

int pl_write_page(struct pl_profile *profile, const struct pl_page_request *request, FILE *out);
int pl_write_diff_page(const struct pl_diff_request *request, FILE *out);

/* Whether a file that starts so is such a page. */
bool pl_is_page(const char *start, size_t size);

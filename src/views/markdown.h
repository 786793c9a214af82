/* Markdown as GitHub and GitLab read it in a comment. */
#pragma once

#include "views/table.h"

static inline bool pl_is_markdown(const struct pl_outlet *outlet)
{
	return outlet->format == &pl_markdown_format;
}

/*
 * Writes a text that is not ours, cut to `most` columns. In Markdown it is a span of code, where
 * nothing is markup, a link or a mention.
 */
int pl_put_name(const struct pl_outlet *outlet, const char *text, size_t most);

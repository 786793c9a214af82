#include "symbols/python_name.h"

#include <ctype.h>
#include <stdio.h>

#include "base/memstream.h"

#define LARGEST_SOURCE (16 << 20)
#define MOST_SCOPES 100 /* CPython's own limit on levels of indentation */

struct scanner {
	const char *at, *end;
	uint32_t line;
};

/* A statement, which may go on over several lines. */
struct statement {
	size_t indentation;
	uint32_t first_line, last_line;
	enum {
		OTHER,
		DECORATOR,
		FUNCTION,
		CLASS
	} kind;
	const char *name; /* of a function or a class; not terminated */
	int name_length;
};

static bool take(struct scanner *s, const char *text)
{
	size_t length = strlen(text);

	if ((size_t)(s->end - s->at) < length || memcmp(s->at, text, length) != 0)
		return false;
	s->at += length;
	return true;
}

static bool take_line_end(struct scanner *s)
{
	bool is_there = take(s, "\r\n") || take(s, "\n") || take(s, "\r");

	s->line += is_there;
	return is_there;
}

static void take_character(struct scanner *s)
{
	if (!take_line_end(s) && s->at < s->end)
		s->at++;
}

static size_t take_blanks(struct scanner *s)
{
	const char *start = s->at;

	while (take(s, " ") || take(s, "\t") || take(s, "\f"))
		;
	return (size_t)(s->at - start);
}

static bool take_keyword(struct scanner *s, const char *word)
{
	struct scanner ahead = *s;

	if (!take(&ahead, word) || !take_blanks(&ahead))
		return false;
	*s = ahead;
	return true;
}

static bool take_string(struct scanner *s)
{
	static const char *const quotes[] = { "\"\"\"", "'''", "\"", "'" };

	for (size_t i = 0; i < ARRAY_SIZE(quotes); i++) {
		if (!take(s, quotes[i]))
			continue;
		while (s->at < s->end && !take(s, quotes[i])) {
			take(s, "\\");
			take_character(s);
		}
		return true;
	}
	return false;
}

/* Leaves the scanner at the start of the next line. Gives the last line of the statement. */
static uint32_t take_rest(struct scanner *s)
{
	for (int depth = 0; s->at < s->end;) {
		char next = *s->at;

		if (next == '#') {
			while (s->at < s->end && *s->at != '\n' && *s->at != '\r')
				s->at++;
		} else if (next == '\n' || next == '\r') {
			take_line_end(s);
			if (depth <= 0)
				return s->line - 1;
		} else if ((next != '"' && next != '\'') || !take_string(s)) {
			depth += (next == '(' || next == '[' || next == '{') -
				 (next == ')' || next == ']' || next == '}');
			s->at++;
			if (next == '\\')
				take_character(s);
		}
	}
	return s->line;
}

static bool next_statement(struct scanner *s, struct statement *statement)
{
	for (;; take_rest(s)) {
		*statement = (struct statement){ take_blanks(s), s->line };
		if (s->at == s->end)
			return false;
		if (*s->at != '#' && *s->at != '\n' && *s->at != '\r')
			break;
	}
	take_keyword(s, "async");
	statement->kind = take(s, "@")		   ? DECORATOR :
			  take_keyword(s, "def")   ? FUNCTION :
			  take_keyword(s, "class") ? CLASS :
						     OTHER;
	statement->name = s->at;
	while (s->at < s->end && (isalnum((unsigned char)*s->at) || *s->at == '_' || *s->at & 0x80))
		s->at++;
	statement->name_length = (int)(s->at - statement->name);
	statement->last_line = take_rest(s);
	return true;
}

/* A decorated function starts at its first decorator. A lambda or a comprehension is anywhere. */
static bool is_start_of(struct scanner *s, struct statement statement, const char *name)
{
	if (*name == '<')
		return strcmp(name, "<module>") != 0;
	while (statement.kind == DECORATOR)
		if (!next_statement(s, &statement))
			return false;
	return statement.kind != OTHER && (size_t)statement.name_length == strlen(name) &&
	       memcmp(statement.name, name, strlen(name)) == 0;
}

char *pl_qualify_python_name(const char *source, size_t size, const char *name, uint32_t first_line)
{
	struct scanner scanner = { source, source + size, 1 };
	struct statement scopes[MOST_SCOPES], statement;
	size_t nr_scopes = 0, length;
	bool is_found = false;
	char *result = NULL;

	take(&scanner, "\xef\xbb\xbf");
	while (next_statement(&scanner, &statement)) {
		while (nr_scopes && scopes[nr_scopes - 1].indentation >= statement.indentation)
			nr_scopes--;
		if (statement.last_line >= first_line) {
			is_found = statement.first_line <= first_line &&
				   is_start_of(&scanner, statement, name);
			break;
		}
		if (statement.kind >= FUNCTION && nr_scopes < MOST_SCOPES)
			scopes[nr_scopes++] = statement;
	}

	FILE *out = open_memstream(&result, &length);

	if (!out)
		return NULL;
	for (size_t i = 0; is_found && i < nr_scopes; i++)
		fprintf(out, "%.*s.%s", scopes[i].name_length, scopes[i].name,
			scopes[i].kind == FUNCTION ? "<locals>." : "");
	fputs(name, out);
	pl_close_memstream(out, &result);
	return result;
}

char *pl_python_name(const struct pl_code *function)
{
	pl_cleanup(pl_file_bytes_close) struct pl_file_bytes source = { 0 };
	pl_autofree char *path = NULL;

	if (!function->first_line)
		return strdup(function->name);
	if (asprintf(&path, "%s%s", function->root ?: "", function->path) < 0) {
		path = NULL;
		return NULL;
	}
	if (!pl_file_bytes_open(&source, path, 0) || source.size > LARGEST_SOURCE)
		return strdup(function->name);
	return pl_qualify_python_name(source.bytes, source.size, function->name,
				      function->first_line);
}

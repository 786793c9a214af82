/* Parses the text of rocprof's input files and ranges. It opens no file, so it can be fuzzed. */
#include <ctype.h>
#include <string.h>

#include "base/error.h"
#include "base/spelling.h"
#include "cli/rocprof.h"

#define SEPARATORS PL_BLANKS ","
#define BLANK_LINE 1
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* These two skip blanks, and then consume what follows only if it is what they look for. */

static bool take_char(const char **text, char wanted)
{
	*text += strspn(*text, PL_BLANKS);

	bool found = **text == wanted;

	*text += found;
	return found;
}

static bool take_number(const char **text, uint64_t *number)
{
	char *end;

	*text += strspn(*text, PL_BLANKS);
	if (!isdigit((unsigned char)**text))
		return false;
	*number = strtoull(*text, &end, 10);
	if (*number == UINT64_MAX)
		return false;
	*text = end;
	return true;
}

/* Parses numbers from `least` up, and ranges such as 5-8. The caller words an -EINVAL. */
static int parse_list(const char *text, const char *separators, uint64_t least,
		      pl_rocprof_ranges *ranges)
{
	while (*(text += strspn(text, separators))) {
		uint64_t first, last;

		if (!take_number(&text, &first))
			return -EINVAL;
		last = first;
		if ((take_char(&text, '-') && !take_number(&text, &last)) || first < least ||
		    last < first)
			return -EINVAL;
		PL_TRY(pl_vec_push(ranges, (struct pl_rocprof_range){ first, last }));
	}
	return 0;
}

int pl_rocprof_parse_iterations(const char *text, pl_rocprof_ranges *ranges)
{
	int err = parse_list(text, SEPARATORS "[]", 1, ranges);

	return err == -EINVAL ?
		       pl_fail(EINVAL,
			       "--kernel-iteration-range takes numbers from 1 and ranges, as in [1,3,5-8], not '%s'",
			       text) :
		       err;
}

static int parse_gpus(const char *text, pl_rocprof_ranges *ranges)
{
	int err = parse_list(text, SEPARATORS, 0, ranges);

	return err == -EINVAL ? pl_fail(EINVAL, "gpu: takes numbers from 0, not '%s'", text) : err;
}

static int parse_range(const char *text, pl_rocprof_ranges *ranges)
{
	const char *rest = text;
	uint64_t first = 0, end = UINT64_MAX;

	if (!*text)
		return 0;

	bool has_first = take_number(&rest, &first);

	if (take_char(&rest, ':'))
		take_number(&rest, &end);
	else if (has_first)
		end = first + 1;
	if (*rest || end <= first)
		return pl_fail(
			EINVAL,
			"range: takes 3:9 (launches 3 to 8, counted from 0), 3: or 3, not '%s'",
			text);
	return pl_vec_push(ranges, (struct pl_rocprof_range){ first, end - 1 });
}

static int parse_kernels(char *text, struct pl_rocprof_filter *filter)
{
	for (char *word; (word = strsep(&text, SEPARATORS));)
		if (*word && !pl_names_add(&filter->parts, word, strlen(word)))
			return -ENOMEM;
	return 0;
}

static int parse_pass(const char *text, pl_rocprof_passes *passes)
{
	PL_TRY(pl_vec_push(passes, (pl_pmc_list){ 0 }));

	pl_pmc_list *counters = &passes->items[passes->count - 1];

	PL_TRY(pl_pmc_parse(text, counters));
	return counters->count ? 0 : pl_fail(EINVAL, "pmc: names no counter");
}

/* Gives BLANK_LINE for a line that says nothing. */
static int parse_line(char *line, pl_rocprof_passes *passes, struct pl_rocprof_filter *filter)
{
	/* Any line can start with a byte order mark, since files may have been joined. */
	if (pl_starts_with(line, BYTE_ORDER_MARK))
		line += strlen(BYTE_ORDER_MARK);
	line[strcspn(line, "#")] = '\0';

	const char *key = pl_trim(strsep(&line, ":"));

	if (!line && !*key)
		return BLANK_LINE;
	if (line && strcasecmp(key, "pmc") == 0)
		return parse_pass(line, passes);
	if (line && strcasecmp(key, "range") == 0)
		return parse_range(pl_trim(line), &filter->dispatches);
	if (line && strcasecmp(key, "gpu") == 0)
		return parse_gpus(pl_trim(line), &filter->devices);
	if (line && strcasecmp(key, "kernel") == 0)
		return parse_kernels(line, filter);
	if (strspn(key, "{[") || strcmp(key, "---") == 0 || strcasecmp(key, "jobs") == 0)
		return pl_fail(
			ENOTSUP,
			"JSON and YAML input is not supported; write a 'pmc: COUNTER...' line for each run");
	return pl_fail(EINVAL, "expected 'pmc:', 'range:', 'gpu:' or 'kernel:', not '%.60s'", key);
}

int pl_rocprof_parse_input(const char *text, size_t size, pl_rocprof_passes *passes,
			   struct pl_rocprof_filter *filter)
{
	if (memchr(text, '\0', size))
		return pl_fail(EINVAL, "line 1: this is UTF-16, or no text; save it as UTF-8");

	pl_autofree char *copy = strndup(text, size);
	char *line = copy;
	bool is_empty = true;

	if (!copy)
		return pl_fail_memory();
	for (size_t number = 1; *line; number++) {
		char *end = line + strcspn(line, "\r\n");
		char *next = end + (strncmp(end, "\r\n", 2) == 0 ? 2 : *end != '\0');

		*end = '\0';

		int err = parse_line(line, passes, filter);

		if (err < 0)
			return pl_fail(-err, "line %zu: %s", number, perfloom_last_error());
		is_empty &= err == BLANK_LINE;
		line = next;
	}
	return is_empty ?
		       pl_fail(EINVAL,
			       "which is empty or has only comments: write a 'pmc: COUNTER...' line for each run") :
		       0;
}

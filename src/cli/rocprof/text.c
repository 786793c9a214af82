/* The input file of "pmc:" lines, with the filters of the first rocprof. */
#include "base/error.h"
#include "base/spelling.h"
#include "cli/rocprof/input.h"
#include "cli/rocprof/ranges.h"

#define BLANK_LINE 1
#define NO_BREAK_SPACE "\xc2\xa0"

static int parse_kernels(char *text, struct pl_rocprof_filter *filter)
{
	for (char *word; (word = strsep(&text, PL_BLANKS ","));)
		if (*word && !pl_names_add(&filter->parts, word, strlen(word)))
			return -ENOMEM;
	return 0;
}

static int parse_counters(const char *text, struct pl_rocprof_input *input)
{
	struct pl_rocprof_job *job;

	PL_TRY(pl_rocprof_add_job(input, &job));
	return pl_rocprof_set(job, &pl_rocprof_settings[PL_KEY_PMC], "pmc:", text);
}

/* Gives BLANK_LINE for a line that says nothing. */
static int parse_line(char *line, struct pl_rocprof_input *input)
{
	/* Any line can start with a byte order mark, since files may have been joined. */
	if (pl_starts_with(line, PL_BYTE_ORDER_MARK))
		line += strlen(PL_BYTE_ORDER_MARK);
	line[strcspn(line, "#")] = '\0';
	/* Lines that are pasted from a web page have these. */
	for (char *space = line; (space = strstr(space, NO_BREAK_SPACE));)
		memset(space, ' ', strlen(NO_BREAK_SPACE));

	const char *key = pl_trim(strsep(&line, ":"));

	if (!line && !*key)
		return BLANK_LINE;
	if (line && strcasecmp(key, "pmc") == 0)
		return parse_counters(line, input);
	if (line && strcasecmp(key, "range") == 0)
		return pl_rocprof_parse_range(pl_trim(line), &input->filter.dispatches);
	if (line && strcasecmp(key, "gpu") == 0)
		return pl_rocprof_parse_gpus(pl_trim(line), &input->filter.devices);
	if (line && strcasecmp(key, "kernel") == 0)
		return parse_kernels(line, &input->filter);
	if (strspn(key, "{[") || strcmp(key, "---") == 0 || strcasecmp(key, "jobs") == 0)
		return pl_fail(EINVAL,
			       "the name of a JSON or YAML file has to end in .json or .yaml");
	return pl_fail(EINVAL, "expected 'pmc:', 'range:', 'gpu:' or 'kernel:', not '%.60s'", key);
}

int pl_rocprof_parse_text(char *text, struct pl_rocprof_input *input)
{
	char *line = text;
	bool is_empty = true;

	input->is_text = true;
	for (size_t number = 1; *line; number++) {
		char *end = line + strcspn(line, "\r\n");
		char *next = end + (strncmp(end, "\r\n", 2) == 0 ? 2 : *end != '\0');

		*end = '\0';

		int err = parse_line(line, input);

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

#include "cli/rocprof/input.h"

#include "base/error.h"

#define MOST_JOBS 1000

int pl_rocprof_add_job(struct pl_rocprof_input *input, struct pl_rocprof_job **job)
{
	if (input->jobs.count == MOST_JOBS)
		return pl_fail(E2BIG, "the program would run more than %d times", MOST_JOBS);
	PL_TRY(pl_vec_push(&input->jobs, (struct pl_rocprof_job){ 0 }));
	*job = &input->jobs.items[input->jobs.count - 1];
	return 0;
}

static int parse_json(const char *text, json_t **document)
{
	json_error_t error;

	if (pl_starts_with(text, PL_BYTE_ORDER_MARK))
		text += strlen(PL_BYTE_ORDER_MARK);
	*document = json_loads(text, JSON_REJECT_DUPLICATES, &error);
	return *document ? 0 : pl_fail(EINVAL, "line %d: bad JSON: %s", error.line, error.text);
}

static int parse_by_ending(const char *ending, char *text, struct pl_rocprof_input *input)
{
	json_auto_t *document = NULL;

	if (strcasecmp(ending, ".json") == 0)
		PL_TRY(parse_json(text, &document));
	else if (strcasecmp(ending, ".yaml") == 0 || strcasecmp(ending, ".yml") == 0)
		PL_TRY(pl_rocprof_parse_yaml(text, &document));
	else
		return pl_rocprof_parse_text(text, input);
	return pl_rocprof_take_jobs(document, input);
}

int pl_rocprof_parse_input(const char *name, const char *bytes, size_t size,
			   struct pl_rocprof_input *input)
{
	if (size > PL_ROCPROF_LARGEST_INPUT)
		return pl_fail(EFBIG, "'%s' is too large for an input file", name);
	if (memchr(bytes, '\0', size))
		return pl_fail(EINVAL, "%s is UTF-16, or no text; save it as UTF-8", name);

	pl_autofree char *text = strndup(bytes, size);
	int err = text ? parse_by_ending(strrchr(name, '.') ?: "", text, input) : pl_fail_memory();

	return err ? pl_fail(-err, "%s, %s", name, perfloom_last_error()) : 0;
}

void pl_rocprof_input_free(struct pl_rocprof_input *input)
{
	pl_vec_for_each(job, &input->jobs)
		pl_rocprof_job_free(job);
	pl_vec_free(&input->jobs);
	pl_strings_free(&input->stray_keys);
	pl_rocprof_filter_free(&input->filter);
}

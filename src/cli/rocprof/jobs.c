/* The jobs of a JSON or YAML input file. */
#include "base/error.h"
#include "base/spelling.h"
#include "cli/rocprof/input.h"

static const struct pl_rocprof_setting *find_setting(const char *key)
{
	for (size_t i = 0; i < pl_rocprof_nr_settings; i++)
		if (pl_same_name(key, pl_rocprof_settings[i].name))
			return &pl_rocprof_settings[i];
	return NULL;
}

/* A list may be a single value, or hold lists. As for rocprofv3, null leaves a setting out. */
static int take_value(struct pl_rocprof_job *job, const struct pl_rocprof_setting *setting,
		      const char *key, const json_t *value)
{
	if (json_is_null(value))
		return 0;
	if (json_is_string(value))
		return pl_rocprof_set(job, setting, key, json_string_value(value));
	if (json_is_object(value))
		return pl_fail(EINVAL,
			       "%s takes no keys; a value that starts with '{' needs quotes", key);
	if (!json_is_array(value)) {
		pl_autofree char *text = json_dumps(value, JSON_ENCODE_ANY);

		return text ? pl_rocprof_set(job, setting, key, text) : pl_fail_memory();
	}
	if (setting->arity != PL_TAKES_LIST && json_array_size(value) > 1)
		return pl_fail(EINVAL, "%s takes one value, not a list", key);
	for (size_t i = 0; i < json_array_size(value); i++)
		PL_TRY(take_value(job, setting, key, json_array_get(value, i)));
	return 0;
}

static int take_job(json_t *keys, struct pl_rocprof_input *input)
{
	struct pl_rocprof_job *job;
	const char *key;
	json_t *value;

	if (!json_is_object(keys))
		return pl_fail(EINVAL, "expected keys with values, such as pmc or kernel_trace");
	PL_TRY(pl_rocprof_add_job(input, &job));
	json_object_foreach(keys, key, value) {
		const struct pl_rocprof_setting *setting = find_setting(key);

		PL_TRY(setting ? take_value(job, setting, key, value) :
				 pl_strings_add(&job->unknown_keys, strdup(key)));
	}
	return 0;
}

int pl_rocprof_take_jobs(json_t *document, struct pl_rocprof_input *input)
{
	const json_t *jobs = NULL;
	const char *key;
	json_t *value;

	/* Other keys may be there only to hold YAML's anchors. */
	json_object_foreach(document, key, value) {
		if (pl_same_name(key, "jobs"))
			jobs = jobs ?: value;
		else if (find_setting(key))
			PL_TRY(pl_strings_add(&input->stray_keys, strdup(key)));
	}
	if (!json_array_size(jobs))
		return pl_fail(EINVAL,
			       "top level: expected 'jobs' with a list of one job or more%s",
			       json_is_object(jobs) ? "; in YAML each job starts with '-'" : "");
	for (size_t i = 0; i < json_array_size(jobs); i++) {
		int err = take_job(json_array_get(jobs, i), input);

		if (err)
			return pl_fail(-err, "job %zu: %s", i + 1, perfloom_last_error());
	}
	return 0;
}

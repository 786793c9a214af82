/* Turns rocprofv3's settings into what each pass does, and says what perfloom lacks of them. */
#include <stdarg.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/spelling.h"
#include "cli/rocprof/ranges.h"
#include "cli/rocprof/rocprof.h"

/* The choices of both settings of units come in this order. */
static const uint64_t unit_ns[] = { 1,	      NS_PER_US,     NS_PER_MS,
				    NS_PER_S, 60 * NS_PER_S, 3600 * NS_PER_S };

#define SECONDS 3

struct planner {
	const struct pl_rocprof_job *command_line, *job;
	struct pl_rocprof_pass *pass;
};

static const struct pl_rocprof_value *value_of(const struct planner *planner, size_t key)
{
	return pl_rocprof_get(planner->command_line, &pl_rocprof_settings[key]) ?:
		       pl_rocprof_get(planner->job, &pl_rocprof_settings[key]);
}

static int number_of(const struct planner *planner, size_t key, int otherwise)
{
	const struct pl_rocprof_value *value = value_of(planner, key);

	return value ? value->number : otherwise;
}

static bool is_on(const struct planner *planner, size_t key)
{
	return number_of(planner, key, false);
}

static const pl_strings *list_of(const struct planner *planner, size_t key)
{
	static const pl_strings none;
	const struct pl_rocprof_value *value = value_of(planner, key);

	return value ? &value->texts : &none;
}

/* An empty text counts as none. */
static const char *text_of(const struct planner *planner, size_t key, const char *otherwise)
{
	const pl_strings *texts = list_of(planner, key);

	if (texts->count && *texts->items[0])
		return texts->items[0];
	return otherwise && *otherwise ? otherwise : NULL;
}

/* Gives the setting's value if it asks for something that perfloom lacks. */
static const struct pl_rocprof_value *lacking(const struct planner *planner, size_t key)
{
	const struct pl_rocprof_setting *setting = &pl_rocprof_settings[key];

	if (!setting->lack || (setting->arity == PL_TAKES_SWITCH && !is_on(planner, key)))
		return NULL;
	return value_of(planner, key);
}

static PL_PRINTF(3, 4) int say(struct pl_rocprof_pass *pass, enum pl_rocprof_log_level level,
			       const char *format, ...)
{
	va_list arguments;
	char *text;

	if (pass->log_level < level)
		return 0;
	va_start(arguments, format);
	if (vasprintf(&text, format, arguments) < 0)
		text = NULL;
	va_end(arguments);
	return pl_strings_add(&pass->messages, text);
}

static int say_unknown_key(struct pl_rocprof_pass *pass, const char *key)
{
	struct pl_suggestion suggestion = { .typed = key };

	for (size_t i = 0; i < pl_rocprof_nr_settings; i++)
		pl_suggestion_offer(&suggestion, pl_rocprof_settings[i].name);
	if (!suggestion.best)
		return say(pass, PL_LOG_WARNING, "the unknown key '%s' is ignored", key);

	pl_autofree char *meant = strdup(suggestion.best);

	if (!meant)
		return pl_fail_memory();
	for (char *dash = meant; (dash = strchr(dash, '-'));)
		*dash = '_';
	return say(pass, PL_LOG_WARNING, "the unknown key '%s' is ignored; did you mean '%s'?", key,
		   meant);
}

static int plan_messages(const struct planner *planner)
{
	struct pl_rocprof_pass *pass = planner->pass;

	for (size_t key = 0; key < pl_rocprof_nr_settings; key++)
		pl_vec_for_each(text, list_of(planner, key))
			PL_TRY(say(pass, PL_LOG_INFO, "%s = %s", pl_rocprof_settings[key].name,
				   *text));
	for (size_t key = 0; key < pl_rocprof_nr_settings; key++) {
		const struct pl_rocprof_setting *setting = &pl_rocprof_settings[key];
		const struct pl_rocprof_value *value = lacking(planner, key);

		if (value)
			PL_TRY(say(pass, PL_LOG_WARNING, "%s is %s: %s", value->label,
				   setting->support == PL_LACKS_PART ? "followed in part" :
								       "left out",
				   setting->lack));
	}
	pl_vec_for_each(format, list_of(planner, PL_KEY_FORMAT))
		if (strcmp(*format, "csv") != 0)
			PL_TRY(say(pass, PL_LOG_WARNING,
				   "the output format %s is left out: the files are CSV", *format));
	pl_vec_for_each(key, &planner->job->unknown_keys)
		PL_TRY(say_unknown_key(pass, *key));
	return 0;
}

static int plan_counters(const struct planner *planner)
{
	const struct pl_rocprof_value *found = NULL;
	const struct pl_rocprof_job *jobs[] = { planner->command_line, planner->job };
	struct pl_rocprof_pass *pass = planner->pass;

	for (size_t i = 0; i < ARRAY_SIZE(jobs); i++) {
		for (size_t key = PL_KEY_PMC; key <= PL_KEY_PMC_GROUPS; key++) {
			const struct pl_rocprof_value *value =
				pl_rocprof_get(jobs[i], &pl_rocprof_settings[key]);

			if (value && found)
				return pl_fail(EINVAL,
					       "both '%s' and '%s' name counters; use one of them",
					       found->label, value->label);
			found = found ?: value;
		}
	}
	if (found)
		pass->counters = found->texts;
	pass->request.counters = pass->counters.items;
	pass->request.nr_counters = pass->counters.count;
	return 0;
}

/* A run that could give nothing of what is asked for is refused. */
static int refuse_if_lacking(const struct planner *planner)
{
	for (size_t key = 0; key < pl_rocprof_nr_settings; key++) {
		const struct pl_rocprof_setting *setting = &pl_rocprof_settings[key];
		const struct pl_rocprof_value *value = lacking(planner, key);

		if (value && setting->support == PL_LACKS_DATA)
			return pl_fail(
				ENOTSUP,
				"%s is not supported: %s. Ask for --kernel-trace, --memory-copy-trace or --marker-trace",
				value->label, setting->lack);
	}
	return 0;
}

static int plan_layouts(const struct planner *planner)
{
	bool *wanted = planner->pass->request.wanted;
	bool all = is_on(planner, PL_KEY_RUNTIME_TRACE) || is_on(planner, PL_KEY_SYS_TRACE);
	bool stats = is_on(planner, PL_KEY_STATS);

	wanted[PL_ROCPROF_KERNEL_TRACE] = number_of(planner, PL_KEY_KERNEL_TRACE, all);
	wanted[PL_ROCPROF_COUNTERS] = planner->pass->counters.count;
	wanted[PL_ROCPROF_COPIES] = number_of(planner, PL_KEY_COPY_TRACE, all);
	wanted[PL_ROCPROF_MARKERS] =
		number_of(planner, PL_KEY_MARKER_TRACE, all || is_on(planner, PL_KEY_KOKKOS_TRACE));
	if (!wanted[PL_ROCPROF_KERNEL_TRACE] && !wanted[PL_ROCPROF_COUNTERS] &&
	    !wanted[PL_ROCPROF_COPIES] && !wanted[PL_ROCPROF_MARKERS] && !planner->pass->echo) {
		PL_TRY(refuse_if_lacking(planner));
		wanted[PL_ROCPROF_KERNEL_TRACE] = number_of(planner, PL_KEY_KERNEL_TRACE, true);
	}
	wanted[PL_ROCPROF_KERNEL_STATS] = wanted[PL_ROCPROF_DOMAIN_STATS] = stats;
	wanted[PL_ROCPROF_COPY_STATS] = stats && wanted[PL_ROCPROF_COPIES];
	wanted[PL_ROCPROF_MARKER_STATS] = stats && wanted[PL_ROCPROF_MARKERS];
	return 0;
}

static int plan_filter(const struct planner *planner, struct pl_rocprof_filter *filter)
{
	uint64_t unit = unit_ns[number_of(planner, PL_KEY_PERIOD_UNIT, SECONDS)];

	PL_TRY(pl_rocprof_pattern_set(&filter->include, "--kernel-include-regex",
				      text_of(planner, PL_KEY_INCLUDE, NULL) ?: ""));
	PL_TRY(pl_rocprof_pattern_set(&filter->exclude, "--kernel-exclude-regex",
				      text_of(planner, PL_KEY_EXCLUDE, NULL) ?: ""));
	pl_vec_for_each(text, list_of(planner, PL_KEY_ITERATIONS))
		PL_TRY(pl_rocprof_parse_iterations("--kernel-iteration-range", *text,
						   &filter->iterations));
	pl_vec_for_each(text, list_of(planner, PL_KEY_PERIODS)) {
		struct pl_rocprof_period period;

		PL_TRY(pl_rocprof_parse_period("--collection-period", *text, unit, &period));
		PL_TRY(pl_vec_push(&filter->periods, period));
	}
	return 0;
}

static int add_summary_group(struct pl_rocprof_pass *pass, const char *text)
{
	pl_cleanup(pl_rocprof_pattern_free) struct pl_rocprof_pattern pattern = { 0 };
	unsigned int domains = 0;

	PL_TRY(pl_rocprof_pattern_set(&pattern, "--summary-groups", text));
	for (int domain = 0; domain < PL_ROCPROF_NR_DOMAINS; domain++)
		if (pl_rocprof_matches_whole(&pattern, pl_rocprof_domain_name(domain)))
			domains |= 1U << domain;
	if (domains)
		return pl_vec_push(&pass->request.summary.groups, domains);
	return say(
		pass, PL_LOG_WARNING,
		"the summary group '%s' matches none of KERNEL_DISPATCH, MEMORY_COPY and MARKER_API",
		text);
}

static int plan_summary(const struct planner *planner, struct pl_rocprof_summary *summary)
{
	const char *file = text_of(planner, PL_KEY_SUMMARY_FILE, "stderr");

	for (int domain = 0; domain < PL_ROCPROF_NR_DOMAINS; domain++)
		if (is_on(planner, PL_KEY_SUMMARY_PER_DOMAIN))
			PL_TRY(pl_vec_push(&summary->groups, 1U << domain));
	pl_vec_for_each(text, list_of(planner, PL_KEY_SUMMARY_GROUPS))
		PL_TRY(add_summary_group(planner->pass, *text));
	summary->overall = is_on(planner, PL_KEY_SUMMARY);
	summary->unit = text_of(planner, PL_KEY_SUMMARY_UNITS, "nsec");
	summary->unit_ns = unit_ns[number_of(planner, PL_KEY_SUMMARY_UNITS, 0)];
	if (!summary->overall && !summary->groups.count)
		return 0;
	planner->pass->summary_to_stdout = strcasecmp(file, "stdout") == 0;
	if (!planner->pass->summary_to_stdout && strcasecmp(file, "stderr") != 0)
		planner->pass->request.place.summary = file;
	return 0;
}

static int plan_pass(const struct planner *planner)
{
	struct pl_rocprof_pass *pass = planner->pass;
	struct pl_rocprof_request *request = &pass->request;

	pass->log_level = number_of(planner, PL_KEY_LOG_LEVEL, PL_LOG_WARNING);
	pass->preload = *list_of(planner, PL_KEY_PRELOAD);
	pass->selected_regions = is_on(planner, PL_KEY_SELECTED_REGIONS);
	pass->list = is_on(planner, PL_KEY_LIST);
	pass->echo = is_on(planner, PL_KEY_ECHO);
	request->tells_files = pass->log_level >= PL_LOG_ERROR;
	request->tells_gaps = pass->log_level >= PL_LOG_WARNING;
	request->mangled = is_on(planner, PL_KEY_MANGLED);
	request->truncated = is_on(planner, PL_KEY_TRUNCATE);
	request->renamed = number_of(planner, PL_KEY_RENAME, is_on(planner, PL_KEY_KOKKOS_TRACE));
	request->agents_by_type =
		strcmp(text_of(planner, PL_KEY_AGENT_INDEX, "relative"), "type-relative") == 0;
	request->place.folder = text_of(planner, PL_KEY_FOLDER, getenv("ROCPROF_OUTPUT_PATH"));
	request->place.name = text_of(planner, PL_KEY_NAME, getenv("ROCPROF_OUTPUT_FILE_NAME"));
	PL_TRY(plan_counters(planner));
	PL_TRY(plan_layouts(planner));
	PL_TRY(plan_filter(planner, &request->filter));
	PL_TRY(plan_messages(planner));
	return plan_summary(planner, &request->summary);
}

int pl_rocprof_plan(const struct pl_rocprof_job *command_line, const struct pl_rocprof_input *input,
		    pl_rocprof_passes *passes)
{
	static const struct pl_rocprof_job no_job;
	size_t nr_jobs = input->jobs.count;

	for (size_t i = 0; i < pl_max(nr_jobs, (size_t)1); i++) {
		PL_TRY(pl_vec_push(passes, (struct pl_rocprof_pass){ 0 }));

		const struct planner planner = { command_line,
						 nr_jobs ? &input->jobs.items[i] : &no_job,
						 &passes->items[i] };
		struct pl_rocprof_request *request = &planner.pass->request;
		int err = plan_pass(&planner);

		if (err)
			return nr_jobs > 1 ?
				       pl_fail(-err, "job %zu: %s", i + 1, perfloom_last_error()) :
				       err;
		pl_vec_for_each(key, &input->stray_keys)
			PL_TRY(say(planner.pass, PL_LOG_WARNING,
				   "'%s' is ignored, as it stands outside the jobs", *key));
		request->common_filter = &input->filter;
		/* rocprofv3 gives a job a folder if there are several, or if it has "pmc". */
		if (nr_jobs > 1 || (nr_jobs && value_of(&planner, PL_KEY_PMC)))
			snprintf(request->place.subfolder, sizeof(request->place.subfolder),
				 "%s_%zu/", input->is_text ? "pmc" : "pass", i + 1);
	}
	return 0;
}

void pl_rocprof_passes_free(pl_rocprof_passes *passes)
{
	pl_vec_for_each(pass, passes) {
		pl_rocprof_filter_free(&pass->request.filter);
		pl_vec_free(&pass->request.summary.groups);
		pl_strings_free(&pass->messages);
	}
	pl_vec_free(passes);
}

#include "cli/rocprof/settings.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/spelling.h"
#include "cli/cli.h"
#include "cli/rocprof/ranges.h"
#include "collect/pmc.h"

#define CHOICES(function, ...)                                            \
	static const char *function(int index)                            \
	{                                                                 \
		static const char *const names[] = { __VA_ARGS__, NULL }; \
		return names[index];                                      \
	}

/* clang-format off */
CHOICES(format_name, "csv", "json", "pftrace", "otf2", "rocpd")
CHOICES(log_level_name, "fatal", "error", "warning", "info", "trace", "env", "config")
CHOICES(agent_index_name, "absolute", "relative", "type-relative")
CHOICES(summary_unit_name, "nsec", "usec", "msec", "sec")
CHOICES(period_unit_name, "nsec", "usec", "msec", "sec", "min", "hour")
/* clang-format on */

static int check_pattern(const char *label, const char *text)
{
	pl_cleanup(pl_rocprof_pattern_free) struct pl_rocprof_pattern pattern = { 0 };

	return pl_rocprof_pattern_set(&pattern, label, text);
}

static int check_iterations(const char *label, const char *text)
{
	pl_autovec pl_rocprof_ranges ranges = { 0 };

	return pl_rocprof_parse_iterations(label, text, &ranges);
}

static int check_period(const char *label, const char *text)
{
	struct pl_rocprof_period period;

	return pl_rocprof_parse_period(label, text, NS_PER_S, &period);
}

static int check_counters(const char *label, const char *text)
{
	if (text[0] == '-' || !text[strspn(text, PL_BLANKS ",")])
		return pl_fail(EINVAL, "%s names no counter; see --list-avail", label);
	if (strstr(text, ":device="))
		return pl_fail(ENOTSUP, "%s '%s': a counter for one device alone is not supported",
			       label, text + strspn(text, PL_BLANKS));
	return 0;
}

static int refuse_attaching(const char *label, const char *text)
{
	return pl_fail(ENOTSUP,
		       "%s is not supported: GPU work is traced only from a program's start",
		       label);
}

#define LACKS(how, what) .support = PL_LACKS_##how, .lack = "there is no " what
#define API_CALLS LACKS(DATA, "trace of API calls")
#define PC_SAMPLING LACKS(DATA, "PC sampling")
#define THREAD_TRACE LACKS(DATA, "thread trace")
#define OTHER_TRACES LACKS(PART, "trace of API calls, allocations or scratch memory")

const struct pl_rocprof_setting pl_rocprof_settings[] = {
	/* clang-format off */
	[PL_KEY_KERNEL_TRACE] = { "kernel-trace" },
	[PL_KEY_COPY_TRACE] = { "memory-copy-trace" },
	[PL_KEY_MARKER_TRACE] = { "marker-trace" },
	[PL_KEY_RUNTIME_TRACE] = { "runtime-trace", .letter = 'r', OTHER_TRACES },
	[PL_KEY_SYS_TRACE] = { "sys-trace", .letter = 's', OTHER_TRACES },
	[PL_KEY_KOKKOS_TRACE] = { "kokkos-trace", LACKS(PART, "tool that makes ranges of Kokkos's") },
	[PL_KEY_PMC] = { "pmc", PL_TAKES_LIST, .check = check_counters },
	[PL_KEY_PMC_GROUPS] = { "pmc-groups", PL_TAKES_LIST, .check = check_counters },
	[PL_KEY_STATS] = { "stats" },
	[PL_KEY_SUMMARY] = { "summary", .letter = 'S' },
	[PL_KEY_SUMMARY_PER_DOMAIN] = { "summary-per-domain", .letter = 'D' },
	[PL_KEY_SUMMARY_GROUPS] = { "summary-groups", PL_TAKES_LIST, .check = check_pattern },
	[PL_KEY_SUMMARY_FILE] = { "summary-output-file", PL_TAKES_ONE },
	[PL_KEY_SUMMARY_UNITS] = { "summary-units", PL_TAKES_ONE, 'u', summary_unit_name },
	[PL_KEY_FOLDER] = { "output-directory", PL_TAKES_ONE, 'd' },
	[PL_KEY_NAME] = { "output-file", PL_TAKES_ONE, 'o' },
	[PL_KEY_FORMAT] = { "output-format", PL_TAKES_LIST, 'f', format_name },
	[PL_KEY_AGENT_INDEX] = { "agent-index", PL_TAKES_ONE, 'A', agent_index_name },
	[PL_KEY_INCLUDE] = { "kernel-include-regex", PL_TAKES_ONE, .check = check_pattern },
	[PL_KEY_EXCLUDE] = { "kernel-exclude-regex", PL_TAKES_ONE, .check = check_pattern },
	[PL_KEY_ITERATIONS] = { "kernel-iteration-range", PL_TAKES_LIST,
				.check = check_iterations },
	[PL_KEY_PERIODS] = { "collection-period", PL_TAKES_LIST, 'P', .check = check_period },
	[PL_KEY_PERIOD_UNIT] = { "collection-period-unit", PL_TAKES_ONE,
				 .choice = period_unit_name },
	[PL_KEY_SELECTED_REGIONS] = { "selected-regions" },
	[PL_KEY_TRUNCATE] = { "truncate-kernels", .letter = 'T' },
	[PL_KEY_MANGLED] = { "mangled-kernels", .letter = 'M' },
	[PL_KEY_RENAME] = { "kernel-rename" },
	[PL_KEY_PRELOAD] = { "preload", PL_TAKES_LIST },
	[PL_KEY_LOG_LEVEL] = { "log-level", PL_TAKES_ONE, .choice = log_level_name },
	[PL_KEY_LIST] = { "list-avail", .letter = 'L' },
	[PL_KEY_ECHO] = { "echo" },

	{ "hip-trace", API_CALLS },
	{ "hip-runtime-trace", API_CALLS },
	{ "hip-compiler-trace", API_CALLS },
	{ "hsa-trace", API_CALLS },
	{ "hsa-core-trace", API_CALLS },
	{ "hsa-amd-trace", API_CALLS },
	{ "hsa-image-trace", API_CALLS },
	{ "hsa-finalizer-trace", API_CALLS },
	{ "rccl-trace", API_CALLS },
	{ "rocdecode-trace", API_CALLS },
	{ "rocjpeg-trace", API_CALLS },
	{ "memory-allocation-trace", LACKS(DATA, "trace of allocations") },
	{ "scratch-memory-trace", LACKS(DATA, "trace of scratch memory") },
	{ "pc-sampling-beta-enabled", PC_SAMPLING },
	{ "pc-sampling-method", PL_TAKES_ONE, PC_SAMPLING },
	{ "pc-sampling-unit", PL_TAKES_ONE, PC_SAMPLING },
	{ "pc-sampling-interval", PL_TAKES_ONE, PC_SAMPLING },
	{ "advanced-thread-trace", THREAD_TRACE },
	{ "att", THREAD_TRACE },
	{ "extra-counters", PL_TAKES_ONE, 'E', LACKS(DETAIL, "formula of AMD's counters") },
	{ "output-config", LACKS(DETAIL, "file of the settings") },
	{ "minimum-output-data", PL_TAKES_ONE, LACKS(DETAIL, "lower limit for the output's size") },
	{ "benchmark-mode", PL_TAKES_ONE, LACKS(DETAIL, "benchmark of rocprofiler-sdk") },
	{ "pid", PL_TAKES_LIST, 'p', .check = refuse_attaching },

	/* These only tune what perfloom does not have, so they need no note of their own. */
	{ "pmc-group-interval", PL_TAKES_ONE },
	{ "att-library-path", PL_TAKES_LIST },
	{ "att-target-cu", PL_TAKES_ONE },
	{ "att-simd-select", PL_TAKES_ONE },
	{ "att-buffer-size", PL_TAKES_ONE },
	{ "att-shader-engine-mask", PL_TAKES_ONE },
	{ "att-gpu-index", PL_TAKES_ONE },
	{ "att-perfcounters", PL_TAKES_ONE },
	{ "att-perfcounter-ctrl", PL_TAKES_ONE },
	{ "att-activity", PL_TAKES_ONE },
	{ "att-serialize-all" },
	{ "perfetto-backend", PL_TAKES_ONE },
	{ "perfetto-buffer-size", PL_TAKES_ONE },
	{ "perfetto-buffer-fill-policy", PL_TAKES_ONE },
	{ "perfetto-shmem-size-hint", PL_TAKES_ONE },
	{ "group-by-queue" },
	{ "rocm-root", PL_TAKES_ONE },
	{ "sdk-version", PL_TAKES_ONE },
	{ "sdk-soversion", PL_TAKES_ONE },
	{ "readlink" },
	{ "realpath" },
	{ "suppress-marker-preload" },
	{ "disable-signal-handlers" },
	/* clang-format on */
};

const size_t pl_rocprof_nr_settings = ARRAY_SIZE(pl_rocprof_settings);

int pl_rocprof_truth(const char *word)
{
	static const char *const words[] = { "false", "true", "no", "yes", "off", "on",
					     "0",     "1",    "n",  "y",   "f",	  "t" };

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		if (strcasecmp(word, words[i]) == 0)
			return (int)(i % 2);
	return -1;
}

struct pl_rocprof_value *pl_rocprof_get(const struct pl_rocprof_job *job,
					const struct pl_rocprof_setting *setting)
{
	pl_vec_for_each(value, &job->values)
		if (value->setting == setting)
			return value;
	return NULL;
}

/* Gives the value's number, or an error. */
static int check_value(const struct pl_rocprof_setting *setting, const char *label,
		       const char *text)
{
	if (setting->choice)
		return pl_choose(label, text, setting->choice);
	if (setting->arity != PL_TAKES_SWITCH)
		return setting->check ? setting->check(label, text) : 0;

	int truth = pl_rocprof_truth(text);

	return truth < 0 ? pl_fail(EINVAL, "%s takes true or false, not '%s'", label, text) : truth;
}

int pl_rocprof_set(struct pl_rocprof_job *job, const struct pl_rocprof_setting *setting,
		   const char *label, const char *text)
{
	struct pl_rocprof_value *value = pl_rocprof_get(job, setting);
	int number = check_value(setting, label, text);

	PL_TRY(number);
	if (!value) {
		PL_TRY(pl_vec_push(&job->values, (struct pl_rocprof_value){ setting }));
		value = &job->values.items[job->values.count - 1];
	}
	snprintf(value->label, sizeof(value->label), "%s", label);
	value->number = number;
	if (setting->check == check_counters)
		return pl_pmc_parse(text, &value->texts);
	if (setting->arity != PL_TAKES_LIST)
		pl_strings_free(&value->texts);
	return pl_strings_add(&value->texts,
			      strdup(setting->choice ? setting->choice(number) : text));
}

void pl_rocprof_job_free(struct pl_rocprof_job *job)
{
	pl_vec_for_each(value, &job->values)
		pl_strings_free(&value->texts);
	pl_vec_free(&job->values);
	pl_strings_free(&job->unknown_keys);
}

#include "export/rocprof/filter.h"

#include <ctype.h>
#include <string.h>

#include "base/error.h"

void pl_rocprof_pattern_free(struct pl_rocprof_pattern *pattern)
{
	if (pattern->given)
		regfree(&pattern->regex);
	pattern->given = false;
}

/* Finds an escape such as \d, which rocprofv3 knows and glibc would take for a plain letter. */
static const char *find_foreign_escape(const char *text)
{
	for (; (text = strchr(text, '\\')) && text[1]; text += 2)
		if (isalpha((unsigned char)text[1]) && !strchr("wWsSbB", text[1]))
			return text;
	return NULL;
}

int pl_rocprof_pattern_set(struct pl_rocprof_pattern *pattern, const char *option, const char *text)
{
	const char *escape = find_foreign_escape(text);
	char cause[128];

	pl_rocprof_pattern_free(pattern);
	if (!*text)
		return 0;
	if (escape)
		return pl_fail(
			EINVAL,
			"%s takes a POSIX extended expression, which has no '%.2s'; a digit is [0-9]",
			option, escape);

	int code = regcomp(&pattern->regex, text, REG_EXTENDED);

	pattern->given = code == 0;
	if (pattern->given)
		return 0;
	regerror(code, &pattern->regex, cause, sizeof(cause));
	return pl_fail(EINVAL, "%s cannot take '%s': %s", option, text, cause);
}

static bool matches(const struct pl_rocprof_pattern *pattern, const char *name)
{
	return regexec(&pattern->regex, name, 0, NULL, 0) == 0;
}

bool pl_rocprof_matches_whole(const struct pl_rocprof_pattern *pattern, const char *text)
{
	regmatch_t match;

	return pattern->given && regexec(&pattern->regex, text, 1, &match, 0) == 0 &&
	       match.rm_so == 0 && !text[match.rm_eo];
}

bool pl_rocprof_time_passes(const struct pl_rocprof_filter *filter, uint64_t ns)
{
	pl_vec_for_each(period, &filter->periods) {
		uint64_t cycle_ns = period->delay_ns + period->length_ns;

		if (!period->repeats || ns / cycle_ns < period->repeats)
			return ns % cycle_ns >= period->delay_ns;
		ns -= cycle_ns * period->repeats;
	}
	return !filter->periods.count;
}

bool pl_rocprof_name_passes(const struct pl_rocprof_filter *filter, const char *name)
{
	if ((filter->include.given && !matches(&filter->include, name)) ||
	    (filter->exclude.given && matches(&filter->exclude, name)))
		return false;
	for (uint32_t id = 1; id <= pl_names_count(&filter->parts); id++)
		if (strstr(name, pl_names_text(&filter->parts, id)))
			return true;
	return !pl_names_count(&filter->parts);
}

bool pl_rocprof_in_ranges(const pl_rocprof_ranges *ranges, uint64_t number)
{
	pl_vec_for_each(range, ranges)
		if (range->first <= number && number <= range->last)
			return true;
	return !ranges->count;
}

void pl_rocprof_filter_free(struct pl_rocprof_filter *filter)
{
	pl_rocprof_pattern_free(&filter->include);
	pl_rocprof_pattern_free(&filter->exclude);
	pl_names_free(&filter->parts);
	pl_vec_free(&filter->iterations);
	pl_vec_free(&filter->dispatches);
	pl_vec_free(&filter->devices);
	pl_vec_free(&filter->periods);
}

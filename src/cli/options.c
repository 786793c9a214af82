/* Reading options, and saying what is wrong with them. */
#include <ctype.h>
#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/spelling.h"
#include "base/usage.h"
#include "cli/cli.h"
#include "cli/perf_habits.h"

/* An option as it was typed, with its dashes and without its value. */
struct flag {
	char text[64];
};

static struct flag long_flag(const char *word)
{
	struct flag flag;

	snprintf(flag.text, sizeof(flag.text), "%.*s", (int)strcspn(word, "="), word);
	return flag;
}

static int fail_unknown_option(const char *command, const char *flag, const struct option *options)
{
	struct pl_suggestion suggestion = { .typed = flag + 2 };

	for (; pl_starts_with(flag, "--") && options->name; options++) {
		if (strcmp(flag + 2, options->name) == 0)
			return pl_fail(EINVAL, "%s takes no value", flag);
		pl_suggestion_offer(&suggestion, options->name);
	}
	PL_TRY(pl_refuse_perf_habit(command, flag));
	if (suggestion.best)
		return pl_fail(EINVAL, "unknown option '%s'; did you mean '--%s'?", flag,
			       suggestion.best);
	return pl_fail(EINVAL, "unknown option '%s'; see 'perfloom %s --help'", flag, command);
}

/*
 * Gives the option that getopt() has just dealt with. `before` is optind before that, which stays
 * as it is inside a word of several letters.
 */
static struct flag last_flag(char **argv, int before, int option, bool is_long)
{
	bool has_failed = option == '?' || option == ':';

	if (is_long)
		return long_flag(argv[optind - (optarg == argv[optind - 1] ? 2 : 1)]);
	if (has_failed && optind != before && pl_starts_with(argv[optind - 1], "--"))
		return long_flag(argv[optind - 1]);
	return (struct flag){ { '-', (char)(has_failed ? optopt : option) } };
}

int pl_take_options(int argc, char **argv, const char *letters, const struct option *options,
		    pl_option_taker *take, void *data)
{
	for (;;) {
		int before = optind, index = -1;
		int option = getopt_long(argc, argv, letters, options, &index);

		if (option == -1)
			return 0;

		struct flag flag = last_flag(argv, before, option, index >= 0);

		if (option == '?')
			return fail_unknown_option(argv[0], flag.text, options);
		/* getopt() would take an option of perf's for a longer one of ours. */
		if (index >= 0 && strcmp(flag.text + 2, options[index].name) != 0)
			PL_TRY(pl_refuse_perf_habit(argv[0], flag.text));
		if (option == 'h')
			return PL_WANTS_HELP;

		int err = option == ':' ? pl_fail(EINVAL, "%s needs a value", flag.text) :
					  take(option, optarg, data);

		if (err) {
			pl_add_perf_hint(argv[0], flag.text);
			return err;
		}
	}
}

static const char *skip_blanks(const char *text)
{
	return text + strspn(text, " \t\r\n");
}

int pl_parse_number(const char *option, const char *text, uint64_t most, uint64_t *number)
{
	char *end;

	*number = strtoull(text, &end, 10);
	if (!isdigit((unsigned char)*skip_blanks(text)) || *skip_blanks(end) || !*number ||
	    *number > most)
		return pl_fail(EINVAL, "%s takes a whole number from 1 to %llu, not '%s'", option,
			       (unsigned long long)most, text);
	return 0;
}

int pl_parse_pids(const char *text, pl_tid_list *pids)
{
	pl_autofree char *copy = strdup(text);

	if (!copy)
		return pl_fail_memory();
	for (char *rest = copy, *item; (item = strsep(&rest, ", \t\r\n"));) {
		uint64_t pid;

		if (!*item)
			continue;
		PL_TRY(pl_parse_number("-p", item, PL_MAX_PID, &pid));
		if (!pl_is_listed(pids, (pid_t)pid))
			PL_TRY(pl_vec_push(pids, (pid_t)pid));
	}
	return pids->count ? 0 : pl_fail(EINVAL, "the list of processes after -p is empty");
}

int pl_add_source_folder(pl_source_folders *folders, const char *path)
{
	if (access(path, R_OK) != 0)
		return pl_fail_errno("cannot read '%s', which --source names", path);
	return pl_vec_push(folders, path);
}

/* Gives the nanoseconds in the unit that the text starts with, and moves past it. 0 for none. */
static uint64_t take_time_unit(const char **text)
{
	static const struct {
		const char *name;
		uint64_t ns;
	} units[] = {
		{ "ns", 1 },
		{ "us", NS_PER_US },
		{ "ms", NS_PER_MS },
		{ "sec", NS_PER_S },
		{ "s", NS_PER_S },
		{ "min", 60 * NS_PER_S },
		{ "m", 60 * NS_PER_S },
		{ "h", 3600 * NS_PER_S },
	};

	for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
		if (strncasecmp(*text, units[i].name, strlen(units[i].name)) == 0) {
			*text = skip_blanks(*text + strlen(units[i].name));
			return units[i].ns;
		}
	}
	return 0;
}

int pl_parse_time(const char *option, const char *text, uint64_t *ns)
{
	const char *first = skip_blanks(text), *at = first;
	double sum = 0;

	do {
		const char *start = at;
		char *end;
		double number = strtod(start, &end);

		at = skip_blanks(end);

		uint64_t unit = start == first && !*at ? NS_PER_S : take_time_unit(&at);

		sum += number * (double)unit;
		if (end == start || !unit || !(number >= 0 && sum < 0x1p62))
			return pl_fail(EINVAL,
				       "%s takes a time, as in 2.5, 250ms or 1h30m, not '%s'",
				       option, text);
	} while (*at);
	*ns = (uint64_t)(sum + 0.5);
	return 0;
}

/* Blanks, letter case and a plural do not matter. */
static bool is_choice(const char *typed, const char *name)
{
	size_t stem = strlen(name) - 1;

	typed = skip_blanks(typed);
	if (name[stem] == 'y' && strncasecmp(typed, name, stem) == 0 &&
	    strncasecmp(typed + stem, "ies", 3) == 0)
		return !*skip_blanks(typed + stem + 3);
	if (strncasecmp(typed, name, strlen(name)) != 0)
		return false;
	typed += strlen(name);
	typed += strncasecmp(typed, "es", 2) == 0 ? 2 : tolower((unsigned char)*typed) == 's';
	return !*skip_blanks(typed);
}

int pl_choose(const char *option, const char *typed, const char *(*name_at)(int))
{
	char all[256] = "";

	for (int i = 0; name_at(i); i++) {
		if (is_choice(typed, name_at(i)))
			return i;
		snprintf(all + strlen(all), sizeof(all) - strlen(all), "%s%s",
			 !i		? "" :
			 name_at(i + 1) ? ", " :
					  " or ",
			 name_at(i));
	}
	return pl_fail(EINVAL, "%s takes %s, not '%s'", option, all, typed);
}

static const char *view_name(int index)
{
	return pl_views[index] ? pl_views[index]->name : NULL;
}

static const char *format_name(int index)
{
	return pl_formats[index] ? pl_formats[index]->name : NULL;
}

static const char *grouping_name(int index)
{
	static const char *const names[] = { [PL_PER_RUN] = "run",
					     [PL_PER_RANK] = "rank",
					     [PL_PER_PROCESS] = "process",
					     [PL_PER_THREAD] = "thread",
					     NULL };

	return names[index];
}

static const char *time_name(int index)
{
	static const char *const names[] = { "cpu", "wait", "wall", "gpu", NULL };

	return names[index];
}

int pl_take_report_option(int option, const char *value, void *data)
{
	struct pl_report_options *options = data;
	int index;

	switch (option) {
	case PL_OPTION_BY:
		index = pl_choose("--by", value, view_name);
		PL_TRY(index);
		options->query.view = pl_views[index];
		return 0;
	case PL_OPTION_PER:
		index = pl_choose("--per", value, grouping_name);
		PL_TRY(index);
		options->query.per = (enum pl_grouping)index;
		return 0;
	case PL_OPTION_TIME:
		index = pl_choose("--time", value, time_name);
		PL_TRY(index);
		options->query.filter.time = (enum pl_time)(PL_CPU_TIME + index);
		return 0;
	case PL_OPTION_INTERPRETER:
		options->query.filter.shows_interpreter = true;
		return 0;
	case PL_OPTION_SORT:
		options->query.sort = value;
		return 0;
	case PL_OPTION_STACK_EVENT:
		options->event = value;
		return 0;
	case PL_OPTION_PID:
		return pl_parse_number("--pid", value, PL_MAX_PID, &options->query.filter.pid);
	case PL_OPTION_TID:
		return pl_parse_number("--tid", value, PL_MAX_PID, &options->query.filter.tid);
	case PL_OPTION_REGION:
		options->query.filter.region = value;
		return 0;
	case PL_OPTION_FROM:
		return pl_parse_time("--from", value, &options->window.from_ns);
	case PL_OPTION_TO:
		PL_TRY(pl_parse_time("--to", value, &options->window.to_ns));
		return options->window.to_ns ? 0 : pl_fail(EINVAL, "--to has to be later than 0");
	case PL_OPTION_CALLERS:
		options->query.callers = value;
		return 0;
	case PL_OPTION_CALLEES:
		options->query.callees = value;
		return 0;
	case PL_OPTION_FORMAT:
		index = pl_choose("--format", value, format_name);
		PL_TRY(index);
		options->outlet.format = pl_formats[index];
		return 0;
	default:
		return pl_parse_number("--limit", value, INT32_MAX, &options->outlet.limit);
	}
}

static int fail_grouping(void)
{
	return pl_fail(EINVAL, "--per goes with '--by region', function, line, module or activity");
}

int pl_check_query(const struct pl_query *query)
{
	if (query->per && !query->view->groups)
		return fail_grouping();
	if ((query->filter.time || pl_filter_is_set(&query->filter)) && !query->view->of_stacks)
		return pl_fail(EINVAL, "%s with '--by function', line, module or activity",
			       query->filter.time ? "--time goes" : "--pid, --tid and --region go");
	return 0;
}

int pl_check_report_options(const struct pl_report_options *options)
{
	const struct pl_query *query = &options->query;

	if (query->view)
		return pl_check_query(query);
	if (query->sort && options->outlet.format == &pl_text_format)
		return pl_fail(
			EINVAL,
			"--sort orders one table; choose it with --by. perf's keys sym, srcline, dso, comm and tid are '--by function', line, module, process and thread");
	if (query->per && !query->filter.time && options->outlet.format != &pl_text_format)
		return fail_grouping();
	return 0;
}

int pl_apply_event_option(const struct pl_report_options *options, struct pl_profile *profile)
{
	const struct pl_view *view = options->query.view;

	if (!options->event)
		return 0;
	if (view && (!view->of_stacks || view == &pl_activity_view))
		return pl_fail(EINVAL, "--event goes with '--by function', line or module");
	if (!pl_time_is_of_event(options->query.filter.time))
		return pl_fail(EINVAL, "choose one of --event and --time");

	pl_autofree char *name = strdup(options->event);

	return name ? pl_choose_stack_event(profile, pl_trim(name)) : pl_fail_memory();
}

struct pl_outlet pl_outlet_to(FILE *file)
{
	const char *no_colour = getenv("NO_COLOR"), *terminal = getenv("TERM");

	return (struct pl_outlet){
		.file = file,
		.format = &pl_text_format,
		.colour = isatty(fileno(file)) && !(no_colour && *no_colour) &&
			  !(terminal && strcmp(terminal, "dumb") == 0),
	};
}

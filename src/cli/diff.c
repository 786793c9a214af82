#include "views/diff/diff.h"

#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/spelling.h"
#include "cli/cli.h"
#include "cli/export_file.h"
#include "events/exact.h"
#include "events/generic.h"
#include "views/html/html.h"

#define EXIT_REGRESSION 1

static const char help[] =
	"Usage: perfloom diff OLD NEW [OPTION]...\n"
	"       perfloom diff OLD... --vs NEW... [OPTION]...\n"
	"Compares two profiles, or two folders of them. Rows are matched by name; the\n"
	"largest changes come first.\n\n"
	"      --vs             stands between the old and the new, if there are many\n"
	"      --by VIEW        event (the default), process, thread, region, function,\n"
	"                       line, module, activity, kernel, device or idle\n" PL_STACK_HELP
		PL_EVENT_HELP
	"      --format FORMAT  table (the default), csv, json, html, or markdown for a\n"
	"                       comment on a pull request\n"
	"  -o, --output FILE    also write a page with a differential flame graph\n"
	"      --limit N        only the N largest changes; the gate still sees all\n" PL_WINDOW_HELP
	"      --fail-above EVENT=PERCENT[,...]\n"
	"                       fail if an event, or a figure such as wall_ns, has risen\n"
	"                       by more than this in any row\n"
	"      --allow-mixed    let the gate compare numbers of different quality\n\n"
	"The exit status is 0 with no regression, 1 with one, and 2 on trouble.\n";

enum {
	OPERAND = 1, /* getopt() gives this for an operand, since the letters start with "-". */
	OPTION_FAIL_ABOVE = PL_FIRST_OWN_OPTION,
	OPTION_ALLOW_MIXED,
	OPTION_VS
};

struct diff_options {
	struct pl_report_options report;
	struct pl_diff_request request;
	PL_VEC(char *) paths;
	size_t nr_old;	  /* The number of paths before --vs, or 0 without it. */
	const char *page; /* where that goes, or NULL for none */
	bool is_html;	  /* --format has said so. */
};

static void free_diff_options(struct diff_options *options)
{
	pl_profile_close(options->request.old.profile);
	pl_profile_close(options->request.new.profile);
	pl_vec_for_each(gate, &options->request.gates)
		free(gate->figure);
	pl_vec_free(&options->request.gates);
	pl_vec_free(&options->paths);
}

static bool parse_percent(char *text, double *percent)
{
	char *end;

	*percent = strtod(text, &end);
	return end != text && isfinite(*percent) && *percent >= 0 &&
	       (!*pl_trim(end) || strcmp(pl_trim(end), "%") == 0);
}

/* Finds perf's name for an event in tables alone, as the profiles may be from another machine. */
static const char *perf_name(const char *typed)
{
	const struct pl_generic_event *generic = pl_generic_find(typed);
	const struct pl_exact_event *exact = pl_exact_find(typed);

	return generic ? generic->name : exact ? exact->name : NULL;
}

static int take_gates(struct pl_diff_request *request, const char *value)
{
	pl_autofree char *copy = strdup(value);
	size_t before = request->gates.count;
	bool sound = true;

	if (!copy)
		return pl_fail_memory();
	for (char *rest = copy, *item; sound && (item = strsep(&rest, ","));) {
		/* Take the last '=', since the name of a native event can contain one. */
		char *equals = strrchr(item, '=');
		struct pl_diff_gate gate;

		if (!*pl_trim(item))
			continue;
		sound = equals && equals != pl_trim(item) &&
			parse_percent(equals + 1, &gate.percent);
		if (!sound)
			break;
		*equals = '\0';
		gate.figure = strdup(pl_trim(item));
		gate.alias = perf_name(pl_trim(item));
		if (!gate.figure || pl_vec_push(&request->gates, gate) != 0) {
			free(gate.figure);
			return pl_fail_memory();
		}
	}
	/* An empty list, as from an unset shell variable, must not let every change pass. */
	if (!sound || request->gates.count == before)
		return pl_fail(EINVAL,
			       "--fail-above takes EVENT=PERCENT, as in instructions=1%%, not '%s'",
			       value);
	return 0;
}

static const char *diff_view_name(int index)
{
	return pl_diff_view_at(index) ? pl_diff_view_at(index)->name : NULL;
}

static int take_view(struct pl_query *query, const char *value)
{
	int index = pl_choose("--by", value, diff_view_name);

	PL_TRY(index);
	query->view = pl_diff_view_at(index);
	return 0;
}

/* The page has no format of a table. */
static const struct pl_format *const formats[] = { &pl_text_format, &pl_csv_format, &pl_json_format,
						   &pl_markdown_format, NULL };

static const char *diff_format_name(int index)
{
	if ((size_t)index >= ARRAY_SIZE(formats))
		return NULL;
	return formats[index] ? formats[index]->name : "html";
}

static int take_format(struct diff_options *options, const char *value)
{
	int index = pl_choose("--format", value, diff_format_name);

	PL_TRY(index);
	options->is_html = !formats[index];
	options->report.outlet.format = formats[index] ?: &pl_text_format;
	options->report.outlet.colour &= formats[index] != &pl_markdown_format;
	return 0;
}

static int fail_operands(void)
{
	return pl_fail(EINVAL, "diff takes two profiles or folders, the old and the new one; "
			       "for more, write 'OLD... --vs NEW...'");
}

static int take_option(int option, const char *value, void *data)
{
	struct diff_options *options = data;

	switch (option) {
	case OPERAND:
		return pl_vec_push(&options->paths, (char *)value);
	case OPTION_VS:
		if (options->nr_old || !options->paths.count)
			return fail_operands();
		options->nr_old = options->paths.count;
		return 0;
	case PL_OPTION_BY:
		return take_view(&options->report.query, value);
	case PL_OPTION_FORMAT:
		return take_format(options, value);
	case 'o':
		options->page = value;
		return 0;
	case OPTION_FAIL_ABOVE:
		return take_gates(&options->request, value);
	case OPTION_ALLOW_MIXED:
		options->request.allow_mixed = true;
		return 0;
	default:
		return pl_take_report_option(option, value, &options->report);
	}
}

static int open_input(char *const *paths, size_t count, const char *name_of_many,
		      struct pl_window window, struct pl_diff_input *input)
{
	input->name = count == 1 ? paths[0] : name_of_many;
	return pl_open_operands(paths, (int)count, window, &input->profile);
}

/* If the page takes stdout, the table goes beside the remarks. */
static int check_page(struct diff_options *options)
{
	const char *page = options->page ?: options->is_html ? "-" : NULL;

	options->page = page;
	if (!page)
		return 0;
	if (!*page ||
	    !(options->is_html || pl_has_ending(page, ".html") || pl_has_ending(page, ".htm")))
		return pl_fail(EINVAL,
			       "-o names a page, as in '-o diff.html'; the table goes to stdout");
	if (strcmp(page, "-") == 0)
		options->report.outlet = pl_outlet_to(stderr);
	return pl_check_output(page, pl_is_page);
}

static int put_page(FILE *out, void *request)
{
	return pl_write_diff_page(request, out);
}

static int write_page(const char *path, struct pl_diff_request *request)
{
	return pl_write_output(
		path,
		pl_readers_of_both(pl_profile_overview(request->old.profile)->readers,
				   pl_profile_overview(request->new.profile)->readers),
		put_page, request);
}

static int apply_event(const struct diff_options *options, const struct pl_diff_input *input)
{
	int err = pl_apply_event_option(&options->report, input->profile);

	return err == -ENOENT ? pl_fail(ENOENT, "%s: %s", input->name, perfloom_last_error()) : err;
}

static int compare_operands(struct diff_options *options, bool *regressed)
{
	struct pl_diff_request *request = &options->request;
	struct pl_outlet remarks = pl_outlet_to(stderr);
	struct pl_window window = options->report.window;
	char *const *paths = options->paths.items;
	size_t count = options->paths.count, nr_old = options->nr_old ? options->nr_old : 1;

	if (options->nr_old ? count == nr_old : count != 2)
		return fail_operands();
	request->query = options->report.query;
	if (!request->query.view)
		request->query.view = pl_window_is_set(window) || request->query.filter.time ||
						      options->report.event ?
					      &pl_function_view :
					      &pl_event_view;
	PL_TRY(pl_check_query(&request->query));
	PL_TRY(check_page(options));
	PL_TRY(open_input(paths, nr_old, "the old run", window, &request->old));
	PL_TRY(open_input(paths + nr_old, count - nr_old, "the new run", window, &request->new));
	PL_TRY(options->report.event ?
		       apply_event(options, &request->old) ?: apply_event(options, &request->new) :
		       pl_diff_choose_event(request));
	if (options->page)
		PL_TRY(write_page(options->page, request));
	return pl_diff(request, &options->report.outlet, &remarks, regressed);
}

static int run(int argc, char **argv, int *status)
{
	static const struct option known[] = {
		{ "by", required_argument, NULL, PL_OPTION_BY },
		{ "limit", required_argument, NULL, PL_OPTION_LIMIT },
		{ "fail-above", required_argument, NULL, OPTION_FAIL_ABOVE },
		{ "allow-mixed", no_argument, NULL, OPTION_ALLOW_MIXED },
		{ "output", required_argument, NULL, 'o' },
		{ "vs", no_argument, NULL, OPTION_VS },
		PL_FORMAT_OPTION,
		PL_WINDOW_OPTIONS,
		PL_STACK_OPTIONS,
		PL_EVENT_OPTION,
		PL_HELP_OPTION,
		{ 0 },
	};
	pl_cleanup(free_diff_options) struct diff_options options = { 0 };
	bool regressed = false;

	options.report.outlet = pl_outlet_to(stdout);
	PL_TRY(pl_take_options(argc, argv, "-:ho:", known, take_option, &options));
	/* getopt() leaves the operands that follow a "--". */
	for (int i = optind; i < argc; i++)
		PL_TRY(take_option(OPERAND, argv[i], &options));

	int err = compare_operands(&options, &regressed);

	if (err)
		pl_diff_put_trouble(&options.report.outlet);
	if (regressed)
		*status = EXIT_REGRESSION;
	return err;
}

const struct pl_command pl_diff_command = {
	"diff", "compare two profiles, and fail on a regression", help, PL_EXIT_TROUBLE, run,
};

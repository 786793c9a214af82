#include "base/error.h"
#include "cli/cli.h"
#include "views/filter.h"
#include "views/human.h"

static const char help[] =
	"Usage: perfloom report [PROFILE|FOLDER]... [OPTION]...\n"
	"Shows a stored profile, by default " PL_DEFAULT_PROFILE ", or many as one.\n\n"
	"  -i, --input PROFILE  the same as naming it\n"
	"      --stdio          perf's habit; a report is always plain text\n" PL_REPORT_HELP
		PL_WINDOW_HELP
	"\nFor functions, lines, modules and activities:\n" PL_STACK_HELP PL_EVENT_HELP
		PL_FILTER_HELP "\nFor functions:\n"
	"      --callers NAME   only the callers of this function\n"
	"      --callees NAME   only the functions that it calls\n";

enum {
	OPTION_STDIO = PL_FIRST_OWN_OPTION
};

struct report_options {
	struct pl_report_options report;
	PL_VEC(char *) paths;
};

static void free_options(struct report_options *options)
{
	pl_vec_free(&options->paths);
}

static int take_option(int option, const char *value, void *data)
{
	struct report_options *options = data;

	if (option == OPTION_STDIO)
		return 0;
	if (option == 'i')
		return pl_vec_push(&options->paths, (char *)value) ? pl_fail_memory() : 0;
	return pl_take_report_option(option, value, &options->report);
}

/* These options imply the view by function. */
static int check_function_options(struct pl_report_options *options)
{
	struct pl_query *query = &options->query;
	bool names_function = query->callers || query->callees;

	if (query->callers && query->callees)
		return pl_fail(EINVAL, "choose one of --callers and --callees");
	if (!query->view &&
	    (names_function || options->event || pl_filter_is_set(&query->filter) ||
	     (query->filter.time && query->sort) || query->filter.time == PL_GPU_TIME))
		query->view = &pl_function_view;
	if (names_function && query->view != &pl_function_view)
		return pl_fail(EINVAL, "--callers and --callees go with '--by function'");
	return 0;
}

static int run(int argc, char **argv, int *status)
{
	static const struct option known[] = {
		{ "input", required_argument, NULL, 'i' },
		{ "stdio", no_argument, NULL, OPTION_STDIO },
		{ "callers", required_argument, NULL, PL_OPTION_CALLERS },
		{ "callees", required_argument, NULL, PL_OPTION_CALLEES },
		PL_FILTER_OPTIONS,
		PL_WINDOW_OPTIONS,
		PL_STACK_OPTIONS,
		PL_EVENT_OPTION,
		PL_REPORT_OPTIONS,
		PL_HELP_OPTION,
		{ 0 },
	};
	pl_cleanup(free_options) struct report_options options = { .report.outlet =
									   pl_outlet_to(stdout) };
	struct pl_report_options *report = &options.report;
	struct pl_outlet remarks = pl_outlet_to(stderr);
	pl_autoprofile struct pl_profile *profile = NULL;
	static char buffer[1 << 16];

	/* A large table would take a system call for every few rows. */
	if (!isatty(STDOUT_FILENO))
		setvbuf(stdout, buffer, _IOFBF, sizeof(buffer));
	PL_TRY(pl_take_options(argc, argv, ":hi:", known, take_option, &options));
	for (int i = optind; i < argc; i++)
		PL_TRY(take_option('i', argv[i], &options));
	PL_TRY(check_function_options(report));
	PL_TRY(pl_check_report_options(report));
	PL_TRY(pl_open_operands(options.paths.items, (int)options.paths.count, report->window,
				&profile));
	PL_TRY(pl_apply_event_option(report, profile));

	int err = pl_report(profile, &report->query, &report->outlet);

	if (report->outlet.format == &pl_csv_format)
		pl_put_losses(&remarks, pl_profile_overview(profile));
	return err;
}

const struct pl_command pl_report_command = {
	"report", "show a stored profile as a table, CSV or JSON", help, PL_EXIT_TROUBLE, run,
};

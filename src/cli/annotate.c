#include "views/annotate/annotate.h"

#include "base/error.h"
#include "base/spelling.h"
#include "cli/cli.h"

#define DEFAULT_CONTEXT 3

static const char help[] =
	"Usage: perfloom annotate [PROFILE|FOLDER]... FUNCTION [OPTION]...\n"
	"Shows the source of a function, with the time for which each line ran and\n"
	"waited. A part of its name will do.\n\n"
	"      --source FOLDER  where the sources are now; it can be repeated\n"
	"      --in TEXT        only functions whose file or module has this in its path\n"
	"      --all            all functions that match, in place of the list of them\n"
	"      --context N      lines round each that has a cost (3)\n"
	"      --format FORMAT  table (the default), csv or json\n" PL_EVENT_HELP
		PL_INTERPRETER_HELP PL_WINDOW_HELP PL_FILTER_HELP;

enum {
	OPTION_SOURCE = PL_FIRST_OWN_OPTION,
	OPTION_IN,
	OPTION_ALL,
	OPTION_CONTEXT
};

struct annotate_options {
	struct pl_report_options report;
	struct pl_annotate_request request;
};

static void free_options(struct annotate_options *options)
{
	pl_vec_free(&options->request.folders);
}

static int take_option(int option, const char *value, void *data)
{
	struct annotate_options *options = data;
	struct pl_annotate_request *request = &options->request;
	uint64_t number = 0;

	switch (option) {
	case OPTION_SOURCE:
		return pl_add_source_folder(&request->folders, value);
	case OPTION_IN:
		request->function.within = value;
		return 0;
	case OPTION_ALL:
		request->function.takes = PL_ALL_MATCHES;
		return 0;
	case OPTION_CONTEXT:
		if (strcmp(value, "0") != 0)
			PL_TRY(pl_parse_number("--context", value, 1000000, &number));
		request->context = (uint32_t)number;
		return 0;
	default:
		return pl_take_report_option(option, value, &options->report);
	}
}

static bool seems_a_profile(const char *operand)
{
	const char *extension = strrchr(operand, '.');

	return extension && strcmp(extension, ".db") == 0 && access(operand, F_OK) == 0;
}

static int run(int argc, char **argv, int *status)
{
	static const struct option known[] = {
		{ "source", required_argument, NULL, OPTION_SOURCE },
		{ "in", required_argument, NULL, OPTION_IN },
		{ "all", no_argument, NULL, OPTION_ALL },
		{ "context", required_argument, NULL, OPTION_CONTEXT },
		PL_FORMAT_OPTION,
		PL_EVENT_OPTION,
		PL_INTERPRETER_OPTION,
		PL_FILTER_OPTIONS,
		PL_WINDOW_OPTIONS,
		PL_HELP_OPTION,
		{ 0 },
	};
	pl_cleanup(free_options) struct annotate_options options = {
		.report.outlet = pl_outlet_to(stdout),
		.request = { .function.advice = "give more of the name, or use --in or --all",
			     .context = DEFAULT_CONTEXT }
	};
	struct pl_outlet remarks = pl_outlet_to(stderr);
	pl_autoprofile struct pl_profile *profile = NULL;

	PL_TRY(pl_take_options(argc, argv, ":h", known, take_option, &options));
	if (optind == argc || seems_a_profile(argv[argc - 1]))
		return pl_fail(EINVAL, "annotate takes the name of a function last; "
				       "'perfloom report --by function' lists them");
	options.request.function.name = argv[argc - 1];
	options.request.filter = options.report.query.filter;
	PL_TRY(pl_open_operands(argv + optind, argc - 1 - optind, options.report.window, &profile));
	PL_TRY(pl_apply_event_option(&options.report, profile));
	return pl_annotate(profile, &options.request, &options.report.outlet, &remarks);
}

const struct pl_command pl_annotate_command = {
	"annotate", "show a function's source, with each line's cost", help, PL_EXIT_TROUBLE, run,
};

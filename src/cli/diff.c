#include "views/diff.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "base/error.h"
#include "cli/cli.h"

#define EXIT_REGRESSION 1

static const char help[] =
	"Usage: perfloom diff OLD NEW [OPTION]...\n"
	"Compares two profiles. Rows are matched by name; the largest changes come first.\n\n"
	"      --by VIEW        event (the default), process, thread, region, function\n"
	"                       or kernel\n"
	"      --format FORMAT  table (the default), csv or json\n"
	"      --limit N        only the N largest changes; the gate still sees all\n"
	"      --fail-above EVENT=PERCENT[,...]\n"
	"                       fail if an event, or a figure such as wall_ns, has risen\n"
	"                       by more than this in any row\n"
	"      --allow-mixed    let the gate compare numbers of different quality\n\n"
	"The exit status is 0 with no regression, 1 with one, and 2 on trouble.\n";

enum {
	OPTION_FAIL_ABOVE = PL_FIRST_OWN_OPTION,
	OPTION_ALLOW_MIXED
};

struct options {
	struct pl_report_options report;
	struct pl_diff_request request;
};

static char *trim(char *text)
{
	size_t length = strlen(text);

	while (length && isspace((unsigned char)text[length - 1]))
		text[--length] = '\0';
	while (isspace((unsigned char)*text))
		text++;
	return text;
}

static bool parse_percent(char *text, double *percent)
{
	char *end;

	*percent = strtod(text, &end);
	return end != text && isfinite(*percent) && *percent >= 0 &&
	       (!*trim(end) || strcmp(trim(end), "%") == 0);
}

static int take_gates(struct pl_diff_request *request, const char *value)
{
	pl_autofree char *copy = strdup(value);
	size_t before = request->gates.count;
	bool sound = true;

	if (!copy)
		return pl_fail_memory();
	for (char *rest = copy, *item; sound && (item = strsep(&rest, ","));) {
		/* The name of a native event can have one too. */
		char *equals = strrchr(item, '=');
		struct pl_gate gate;

		if (!*trim(item))
			continue;
		sound = equals && equals != trim(item) && parse_percent(equals + 1, &gate.percent);
		if (!sound)
			break;
		*equals = '\0';
		gate.figure = strdup(trim(item));
		if (!gate.figure || pl_vec_push(&request->gates, gate) != 0) {
			free(gate.figure);
			return pl_fail_memory();
		}
	}
	/* An empty list, as from an unset variable, must not open the gate. */
	if (!sound || request->gates.count == before)
		return pl_fail(EINVAL,
			       "--fail-above takes EVENT=PERCENT, as in instructions=1%%, not '%s'",
			       value);
	return 0;
}

static int take(int option, const char *value, void *data)
{
	struct options *options = data;

	if (option == OPTION_FAIL_ABOVE)
		return take_gates(&options->request, value);
	if (option != OPTION_ALLOW_MIXED)
		return pl_take_report_option(option, value, &options->report);
	options->request.allow_mixed = true;
	return 0;
}

static int compare(char **paths, struct options *options, bool *regressed)
{
	struct pl_diff_request *request = &options->request;
	struct pl_diff_input *inputs[] = { &request->old, &request->new };
	struct pl_outlet remarks = pl_outlet_to(stderr);
	int err = 0;

	request->query = options->report.query;
	for (size_t i = 0; !err && i < ARRAY_SIZE(inputs); i++) {
		inputs[i]->path = paths[i];
		err = pl_open_operands(&paths[i], 1, &inputs[i]->profile);
	}
	if (!err)
		err = pl_diff(request, &options->report.outlet, &remarks, regressed);
	for (size_t i = 0; i < ARRAY_SIZE(inputs); i++)
		if (inputs[i]->profile)
			pl_profile_close(inputs[i]->profile);
	return err;
}

static int run(int argc, char **argv, int *status)
{
	static const struct option known[] = {
		{ "by", required_argument, NULL, PL_OPTION_BY },
		{ "limit", required_argument, NULL, PL_OPTION_LIMIT },
		{ "fail-above", required_argument, NULL, OPTION_FAIL_ABOVE },
		{ "allow-mixed", no_argument, NULL, OPTION_ALLOW_MIXED },
		PL_FORMAT_OPTION,
		PL_HELP_OPTION,
		{ 0 },
	};
	struct options options = { { { &pl_event_view }, pl_outlet_to(stdout) } };
	bool regressed = false;
	int err = pl_take_options(argc, argv, ":h", known, take, &options);

	if (!err && argc - optind != 2)
		err = pl_fail(EINVAL, "diff takes two profiles, the old and the new one");
	if (!err)
		err = compare(argv + optind, &options, &regressed);
	if (!err && regressed)
		*status = EXIT_REGRESSION;
	pl_vec_for_each(gate, &options.request.gates)
		free(gate->figure);
	pl_vec_free(&options.request.gates);
	return err;
}

const struct pl_command pl_diff_command = {
	"diff", "compare two profiles, and fail on a regression", help, PL_EXIT_TROUBLE, run,
};

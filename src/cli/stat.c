#include <string.h>

#include "base/error.h"
#include "cli/cli.h"
#include "collect/collect.h"

static const char help[] =
	"Usage: perfloom stat [OPTION]... [--] PROGRAM [ARGUMENT]...\n"
	"       perfloom stat [OPTION]... -p PID[,PID]... [-- sleep SECONDS]\n"
	"Counts every thread and process of a program, and prints a summary on stderr.\n\n"
	"  -e, --event EVENTS   what to count, with commas; see 'perfloom list'\n"
	"  -o, --output FILE    also store a profile, for 'perfloom report'\n"
	"  -p, --pid PIDS       attach until Ctrl-C, their end, or the end of PROGRAM\n"
	"      --timeline[=N]   also keep each call of a region, up to N (a million)\n"
	"      --pmc COUNTERS   counters for each GPU kernel, with commas\n"
	"      --rocm            follow ROCm's libraries, where they are not found by themselves\n"
	"  -q, --quiet          print no summary\n" PL_REPORT_HELP "\n"
	"Exits with the program's status: 128+N after signal N, 127 if it was not found,\n"
	"126 if it could not be run, and 125 if perfloom itself failed.\n";

#define DEFAULT_TIMELINE 1000000

enum {
	OPTION_TIMELINE = PL_FIRST_OWN_OPTION,
	OPTION_PMC,
	OPTION_ROCM
};

struct stat_options {
	struct pl_collect_options collect;
	struct pl_report_options report;
	const char *path;
	bool quiet;
};

static bool is_listed(const pl_tid_list *pids, pid_t wanted)
{
	pl_vec_for_each(pid, pids)
		if (*pid == wanted)
			return true;
	return false;
}

/* Blanks separate too, so that the output of pgrep and pidof will do. */
static int take_pids(const char *text, pl_tid_list *pids)
{
	pl_autofree char *copy = strdup(text);
	int err = copy ? 0 : pl_fail_memory();

	for (char *rest = copy, *item; !err && (item = strsep(&rest, ", \t\r\n"));) {
		uint64_t pid;

		if (!*item)
			continue;
		err = pl_parse_number("-p", item, PL_MAX_PID, &pid);
		if (!err && !is_listed(pids, (pid_t)pid))
			err = pl_vec_push(pids, (pid_t)pid);
	}
	return err || pids->count ? err :
				    pl_fail(EINVAL, "the list of processes after -p is empty");
}

static int take_option(int option, const char *value, void *data)
{
	struct stat_options *options = data;

	switch (option) {
	case 'e':
		return pl_event_list_parse(value, &options->collect.events);
	case 'o':
		options->path = value;
		return 0;
	case 'p':
		return take_pids(value, &options->collect.pids);
	case 'q':
		options->quiet = true;
		return 0;
	case OPTION_TIMELINE:
		options->collect.timeline = DEFAULT_TIMELINE;
		return value ? pl_parse_number("--timeline", value, INT32_MAX,
					       &options->collect.timeline) :
			       0;
	case OPTION_PMC:
		return pl_pmc_parse(value, &options->collect.pmc);
	case OPTION_ROCM:
		options->collect.rocm = true;
		return 0;
	default:
		return pl_take_report_option(option, value, &options->report);
	}
}

static int measure(struct stat_options *options, int *status)
{
	struct pl_profile *profile;
	int err = options->path ? pl_profile_check_path(options->path) : 0;

	if (!err)
		err = pl_collect(&options->collect, &profile, status);
	if (err)
		return err;

	/* The file comes first, since stderr may block. If it fails, the summary is all there is.
	 */
	err = options->path ? pl_profile_save(profile, options->path) : 0;
	if (err)
		*status = PL_EXIT_FAILURE;
	/* A summary that nobody reads is no reason to hide the program's status. */
	if (err || !options->quiet) {
		if (options->report.outlet.format->audience == PL_FOR_PEOPLE)
			fputc('\n', stderr);
		pl_report(profile, &options->report.query, &options->report.outlet);
	}
	pl_profile_close(profile);
	return err;
}

static int run(int argc, char **argv, int *status)
{
	static const struct option known[] = {
		{ "event", required_argument, NULL, 'e' },
		{ "output", required_argument, NULL, 'o' },
		{ "pid", required_argument, NULL, 'p' },
		{ "quiet", no_argument, NULL, 'q' },
		{ "timeline", optional_argument, NULL, OPTION_TIMELINE },
		{ "pmc", required_argument, NULL, OPTION_PMC },
		{ "rocm", no_argument, NULL, OPTION_ROCM },
		PL_REPORT_OPTIONS,
		PL_HELP_OPTION,
		{ 0 },
	};
	struct stat_options options = { .report.outlet = pl_outlet_to(stderr) };
	int err = pl_take_options(argc, argv, "+:e:o:p:qh", known, take_option, &options);

	options.collect.command = optind < argc ? argv + optind : NULL;
	if (!err && !options.collect.command && !options.collect.pids.count)
		err = pl_fail(
			EINVAL,
			"nothing to count; try 'perfloom stat -- PROGRAM' or 'perfloom stat -p PID'");
	if (!err && (options.collect.timeline || options.collect.pmc.count) &&
	    options.collect.pids.count)
		err = pl_fail(
			EINVAL,
			"--timeline and --pmc need a program that perfloom starts; 'perfloom stacks' reads the regions of a running one");
	if (!err)
		err = pl_check_report_options(&options.report);
	if (!err)
		err = measure(&options, status);
	pl_vec_free(&options.collect.events);
	pl_vec_free(&options.collect.pids);
	pl_pmc_free(&options.collect.pmc);
	return err;
}

const struct pl_command pl_stat_command = {
	"stat", "run a program, and show what each process and thread used", help, PL_EXIT_FAILURE,
	run,
};

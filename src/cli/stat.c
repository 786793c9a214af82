/* `stat` and `record`, which is the same with call stacks. */
#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "cli/cli.h"
#include "collect/collect.h"
#include "events/exact.h"
#include "views/human.h"

/* clang-format off */
#define COMMON_HELP                                                                                \
	"  -p, --pid PIDS       attach until Ctrl-C, their end, or the end of PROGRAM\n"           \
	"      --exact          count instructions and their kin with no PMU, under Valgrind\n"    \
	"      --timeline[=N]   also keep each call of a region, up to N (a million)\n"            \
	"      --pmc COUNTERS   counters for each GPU kernel, with commas\n"                       \
	"      --no-gpu         record no kernels, as for a program with a GPU profiler of its own\n" \
	"      --rocm           follow ROCm's libraries, where they are not found by themselves\n" \
	"  -q, --quiet          print no summary\n"                                                \
	PL_REPORT_HELP "\n"                                                                        \
	"In FILE, %r is the rank in a parallel job, %h the host and %p the pid of perfloom.\n"         \
	"Exits with the program's status: 128+N after signal N, 127 if it was not found,\n"        \
	"126 if it could not be run, and 125 if perfloom itself failed.\n"

static const char stat_help[] =
	"Usage: perfloom stat [OPTION]... [--] PROGRAM [ARGUMENT]...\n"
	"       perfloom stat [OPTION]... -p PID[,PID]... [-- sleep SECONDS]\n"
	"Counts every thread and process of a program, and prints a summary on stderr.\n\n"
	"  -e, --event EVENTS   what to count, with commas; see 'perfloom list'\n"
	"  -o, --output FILE    also store a binary profile, for 'perfloom report'\n"
	COMMON_HELP;

static const char record_help[] =
	"Usage: perfloom record [OPTION]... [--] PROGRAM [ARGUMENT]...\n"
	"       perfloom record [OPTION]... -p PID[,PID]... [-- sleep SECONDS]\n"
	"Does what 'perfloom stat' does, takes call stacks too, and stores a profile.\n\n"
	"  -e, --event EVENTS   what to count; the first is also what to sample on\n"
	"  -o, --output FILE    the profile (" PL_DEFAULT_PROFILE ")\n"
	"  -F, --freq HZ        samples in a second of CPU time (about 1000)\n"
	"  -c, --count N        a sample for every N of the event, instead\n"
	"      --sampler KIND   auto (the default), kernel, or signal, which needs no\n"
	"                       perf_event\n"
	"  -g                   perf's habit; call stacks are always taken\n"
	"      --no-waits       take no stacks of threads that wait\n"
	PL_STACK_HELP
	COMMON_HELP;
/* clang-format on */

#define HIGHEST_FREQUENCY 100000
#define DEFAULT_TIMELINE 1000000
#define RANKS_GRACE_NS (900 * NS_PER_MS)

enum {
	OPTION_TIMELINE = PL_FIRST_OWN_OPTION,
	OPTION_SAMPLER,
	OPTION_EXACT,
	OPTION_PMC,
	OPTION_NO_GPU,
	OPTION_NO_WAITS,
	OPTION_ROCM
};

struct stat_options {
	struct pl_collect_options collect;
	struct pl_report_options report;
	PL_VEC(const char *) event_lists;
	const char *path;
	bool quiet;
};

static const char *sampler_name(int index)
{
	static const char *const names[] = { [PL_SAMPLER_BEST] = "auto",
					     [PL_SAMPLER_KERNEL] = "kernel",
					     [PL_SAMPLER_SIGNAL] = "signal",
					     NULL };

	return names[index];
}

static int fail_no_samples(void)
{
	return pl_fail(EINVAL, "stat takes no samples; 'perfloom record' does");
}

static int take_sampling_option(int option, const char *value, struct pl_collect_options *collect)
{
	if (!collect->frequency)
		return fail_no_samples();
	collect->no_waits |= option == OPTION_NO_WAITS;
	if (option == 'g' || option == OPTION_NO_WAITS)
		return 0;
	if (option == 'F')
		return pl_parse_number("-F", value, HIGHEST_FREQUENCY, &collect->frequency);
	if (option == 'c')
		return pl_parse_number("-c", value, 1ULL << 48, &collect->period);

	int index = pl_choose("--sampler", value, sampler_name);

	PL_TRY(index);
	collect->sampler = (enum pl_sampler_choice)index;
	return 0;
}

static int take_option(int option, const char *value, void *data)
{
	struct stat_options *options = data;

	switch (option) {
	case 'e':
		return pl_vec_push(&options->event_lists, value);
	case OPTION_EXACT:
		options->collect.exact = true;
		return 0;
	case 'o':
		options->path = value;
		return 0;
	case 'p':
		return pl_parse_pids(value, &options->collect.pids);
	case 'q':
		options->quiet = true;
		return 0;
	case 'c':
	case 'F':
	case 'g':
	case OPTION_NO_WAITS:
	case OPTION_SAMPLER:
		options->collect.frequency_given |= option == 'F';
		return take_sampling_option(option, value, &options->collect);
	case OPTION_TIMELINE:
		options->collect.timeline = DEFAULT_TIMELINE;
		return value ? pl_parse_number("--timeline", value, INT32_MAX,
					       &options->collect.timeline) :
			       0;
	case OPTION_PMC:
		return pl_pmc_parse(value, &options->collect.pmc);
	case OPTION_NO_GPU:
		options->collect.no_gpu = true;
		return 0;
	case OPTION_ROCM:
		options->collect.rocm = true;
		return 0;
	default:
		return pl_take_report_option(option, value, &options->report);
	}
}

static int check_options(const struct stat_options *options, const char *verb)
{
	const struct pl_collect_options *collect = &options->collect;
	const struct pl_query *query = &options->report.query;

	if (!collect->command && !collect->pids.count)
		return pl_fail(
			EINVAL,
			"nothing to count; try 'perfloom %s -- PROGRAM' or 'perfloom %s -p PID'",
			verb, verb);
	if ((collect->timeline || collect->pmc.count) && collect->pids.count)
		return pl_fail(
			EINVAL,
			"--timeline and --pmc need a program that perfloom starts; 'perfloom stacks' reads the regions of a running one");
	if (options->collect.frequency_given && collect->period)
		return pl_fail(EINVAL, "choose one of -F and -c");
	if (!collect->frequency && (query->filter.time || (query->view && query->view->of_stacks)))
		return fail_no_samples();
	if ((collect->no_waits || collect->exact) &&
	    (query->filter.time ? pl_time_has_waits(query->filter.time) :
				  query->view == &pl_activity_view))
		return pl_fail(EINVAL, "that table needs waits, which %s leaves out",
			       collect->exact ? "--exact" : "--no-waits");
	if (options->path && strcmp(options->path, "-") == 0)
		return pl_fail(EINVAL,
			       "cannot write '-': a profile has to be a file, and not stdout");
	return pl_check_report_options(&options->report);
}

static int set_up_exact(struct stat_options *options)
{
	if (options->collect.pids.count)
		return pl_fail(EINVAL, "--exact needs a program that perfloom starts");
	if (options->collect.frequency_given || options->collect.period || options->collect.sampler)
		return pl_fail(EINVAL, "--exact counts every instruction, and takes no samples");
	pl_exact_choose();
	PL_TRY(pl_exact_check());
	if (options->event_lists.count)
		return 0;
	return pl_vec_push(&options->event_lists, "instructions,task-clock");
}

/* Call it after all options are taken, since --exact changes what the names of events mean. */
static int parse_events(struct stat_options *options)
{
	if (options->collect.exact)
		PL_TRY(set_up_exact(options));
	pl_vec_for_each(list, &options->event_lists)
		PL_TRY(pl_event_list_parse(*list, &options->collect.events));
	return 0;
}

static void summarise(struct pl_profile *profile, struct pl_report_options report)
{
	if (report.outlet.format->audience == PL_FOR_PEOPLE)
		fputc('\n', stderr);
	if (pl_report(profile, &report.query, &report.outlet) != 0)
		pl_put_paragraph(&report.outlet, PL_RED, "perfloom: ", perfloom_last_error());
	if (report.outlet.format == &pl_csv_format)
		pl_put_losses(&report.outlet, pl_profile_overview(profile));
}

/* `perf stat -o` writes text, so people expect that here too. */
static void say_that_it_is_no_text(const struct stat_options *options, const char *path)
{
	static const char *const of_text[] = { ".txt", ".log", ".out", ".csv", ".json" };
	const char *extension = strrchr(basename(path), '.') ?: "";
	bool expects_text = !options->collect.frequency && !options->quiet &&
			    options->report.outlet.format->audience == PL_FOR_PEOPLE &&
			    strcasecmp(extension, ".db") != 0;
	char text[2 * PATH_MAX + 128];

	for (size_t i = 0; i < ARRAY_SIZE(of_text); i++)
		expects_text |= strcasecmp(extension, of_text[i]) == 0;
	snprintf(text, sizeof(text),
		 "'%s' is a binary profile. For text, use 'perfloom report %s'.", path, path);
	if (expects_text)
		pl_put_paragraph(&options->report.outlet, PL_YELLOW, "Note: ", text);
}

/*
 * Open MPI gives the ranks a second between SIGTERM and SIGKILL, but ends that second as soon as
 * one of them exits. So a rank that is done waits, while the others save their profiles.
 */
static void wait_for_other_ranks(const struct pl_run_record *run, int status)
{
	struct timespec until =
		pl_ns_timespec(run->started_unix_ns + run->wall_ns + RANKS_GRACE_NS);

	fflush(stderr);
	if (status == 128 + SIGTERM && run->job_size != PERFLOOM_UNKNOWN && run->job_size > 1)
		clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, &until, NULL);
}

static int measure(const struct stat_options *options, int *status)
{
	pl_autofree char *path = options->path ? pl_output_path(options->path) : NULL;
	pl_cleanup(pl_destination_free) struct pl_destination destination = { .held_fd = -1 };
	pl_autoprofile struct pl_profile *profile = NULL;
	struct pl_collect_options collect = options->collect;

	if (options->path) {
		PL_TRY(path ? pl_destination_init(&destination, path) : pl_fail_memory());
		collect.destination = &destination;
	}
	PL_TRY(pl_collect(&collect, &profile, status));

	/* The file comes first, since stderr may block. */
	int err = path ? pl_destination_finish(&destination, profile) : 0;

	if (err)
		*status = PL_EXIT_FAILURE;
	/* A summary that cannot be written is no reason to hide the program's status. */
	if (err || !options->quiet)
		summarise(profile, options->report);
	if (!err && path) {
		say_that_it_is_no_text(options, destination.name);
		wait_for_other_ranks(&pl_profile_overview(profile)->run, *status);
	}
	return err;
}

static void free_stat_options(struct stat_options *options)
{
	pl_vec_free(&options->collect.events);
	pl_vec_free(&options->collect.pids);
	pl_vec_free(&options->event_lists);
	pl_strings_free(&options->collect.pmc);
}

static int run(int argc, char **argv, struct stat_options defaults, int *status)
{
	static const struct option known[] = {
		{ "event", required_argument, NULL, 'e' },
		{ "output", required_argument, NULL, 'o' },
		{ "pid", required_argument, NULL, 'p' },
		{ "freq", required_argument, NULL, 'F' },
		{ "count", required_argument, NULL, 'c' },
		{ "sampler", required_argument, NULL, OPTION_SAMPLER },
		{ "quiet", no_argument, NULL, 'q' },
		{ "timeline", optional_argument, NULL, OPTION_TIMELINE },
		{ "pmc", required_argument, NULL, OPTION_PMC },
		{ "no-gpu", no_argument, NULL, OPTION_NO_GPU },
		{ "no-waits", no_argument, NULL, OPTION_NO_WAITS },
		{ "exact", no_argument, NULL, OPTION_EXACT },
		{ "rocm", no_argument, NULL, OPTION_ROCM },
		PL_REPORT_OPTIONS,
		PL_STACK_OPTIONS,
		PL_HELP_OPTION,
		{ 0 },
	};
	pl_cleanup(free_stat_options) struct stat_options options = defaults;

	options.report.outlet = pl_outlet_to(stderr);
	PL_TRY(pl_take_options(argc, argv, "+:c:e:F:go:p:qh", known, take_option, &options));
	options.collect.command = optind < argc ? argv + optind : NULL;
	PL_TRY(check_options(&options, argv[0]));
	PL_TRY(parse_events(&options));
	return measure(&options, status);
}

static int run_stat(int argc, char **argv, int *status)
{
	return run(argc, argv, (struct stat_options){ 0 }, status);
}

static int run_record(int argc, char **argv, int *status)
{
	return run(argc, argv,
		   (struct stat_options){ .collect.frequency = PL_DEFAULT_FREQUENCY,
					  .path = PL_DEFAULT_PROFILE },
		   status);
}

const struct pl_command pl_stat_command = {
	"stat",	   "run a program, and show what each process and thread used",
	stat_help, PL_EXIT_FAILURE,
	run_stat,
};

const struct pl_command pl_record_command = {
	"record",   "the same with call stacks, stored in a profile", record_help, PL_EXIT_FAILURE,
	run_record,
};

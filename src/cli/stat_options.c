#include "cli/stat_options.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "base/spelling.h"
#include "collect/cpus.h"
#include "collect/exact_model.h"
#include "events/exact.h"

/* clang-format off */
#define COMMON_HELP                                                                                \
	"  -M, --metrics NAMES  also ipc, flops, cache, memory-bandwidth, topdown, energy...\n"     \
	"  -p, --pid PIDS       attach until Ctrl-C, their end, or the end of PROGRAM\n"           \
	"      --exact          count instructions and simulate caches with no PMU, under Valgrind\n" \
	"      --caches SPEC    for --exact: default, host, or as in L1D=48K/12,L2=2M/16,line=64\n" \
	"      --timeline[=N]   also keep each call of a region, up to N (a million)\n"            \
	"      --pmc COUNTERS   counters for each GPU kernel, with commas\n"                       \
	"      --no-gpu         record no GPU work\n" \
	"      --gpu-capture started|unpaused\n" \
	"                       keep GPU work only between the program's own start and stop calls\n" \
	"      --rocm           follow ROCm's libraries, where they are not found by themselves\n" \
	"  -q, --quiet          print no summary\n"                                                \
	PL_REPORT_HELP "\n"                                                                        \
	"In FILE, %r is the rank in a parallel job, %h the host and %p the pid of perfloom.\n"         \
	"Exits with the program's status: 128+N after signal N, 127 if it was not found,\n"        \
	"126 if it could not be run, and 125 if perfloom itself failed.\n"

const char pl_stat_help[] =
	"Usage: perfloom stat [OPTION]... [--] PROGRAM [ARGUMENT]...\n"
	"       perfloom stat [OPTION]... -p PID[,PID]... [-- sleep SECONDS]\n"
	"       perfloom stat [OPTION]... -a | -C CPUS [-- PROGRAM [ARGUMENT]...]\n"
	"Counts every thread and process of a program, and prints a summary on stderr.\n\n"
	"  -e, --event EVENTS   what to count, with commas; see 'perfloom list'\n"
	"  -o, --output FILE    also store a binary profile, for 'perfloom report'\n"
	"  -d, --detailed       also the caches; -dd adds the TLBs, and -ddd prefetches\n"
	"  -r, --repeat N       run N times, or with 0 until Ctrl-C; show mean and spread\n"
	"  -I, --interval-print MS\n"
	"                       a line for each interval, as the run goes on\n"
	"  -x, --field-separator SEP\n"
	"                       the lines of 'perf stat -x'. As there, -o then names a\n"
	"                       file for them, unless it ends in .db\n"
	"      --append         add to that file\n"
	"  -a, --all-cpus       count whole CPUs, until Ctrl-C or the end of PROGRAM\n"
	"  -C, --cpu CPUS       the same for only these, as in 0-3,8\n"
	COMMON_HELP;

const char pl_record_help[] =
	"Usage: perfloom record [OPTION]... [--] PROGRAM [ARGUMENT]...\n"
	"       perfloom record [OPTION]... -p PID[,PID]... [-- sleep SECONDS]\n"
	"Does what 'perfloom stat' does, takes call stacks too, and stores a profile.\n\n"
	"  -e, --event EVENTS   what to count; the first is also what to sample on\n"
	"  -o, --output FILE    the profile (" PL_DEFAULT_PROFILE ")\n"
	"  -F, --freq HZ        samples in a second of CPU time (about 1000), or max\n"
	"  -c, --count N        a sample for every N of the event, instead\n"
	"      --sampler KIND   auto (the default), kernel, or signal, which needs no\n"
	"                       perf_event\n"
	"  -g                   perf's habit; call stacks are always taken\n"
	"      --call-graph HOW\n"
	"                       the same; dwarf, fp and lbr all give whole stacks\n"
	"      --no-waits       take no stacks of threads that wait\n"
	"      --most-stacks N  for --exact: keep N pairs of call stack and piece of code\n"
	"                       exactly (500,000), and estimate the callers of the rest\n"
	PL_STACK_HELP
	COMMON_HELP;
/* clang-format on */

#define HIGHEST_FREQUENCY 100000
#define DEFAULT_TIMELINE 1000000
#define DEFAULT_STACKS 500000
#define MOST_STACKS 20000000

/* What perf counts after its clock when no event is named, in its order. */
#define PERF_DEFAULTS \
	"context-switches,cpu-migrations,page-faults,cycles,instructions,branches,branch-misses"

#define DETAIL_1 "L1-dcache-loads,L1-dcache-load-misses,LLC-loads,LLC-load-misses"
#define DETAIL_2                                                                       \
	DETAIL_1 ",L1-icache-loads,L1-icache-load-misses,dTLB-loads,dTLB-load-misses," \
		 "iTLB-loads,iTLB-load-misses"
#define DETAIL_3 DETAIL_2 ",L1-dcache-prefetches,L1-dcache-prefetch-misses"

enum {
	OPTION_TIMELINE = PL_FIRST_OWN_OPTION,
	OPTION_SAMPLER,
	OPTION_EXACT,
	OPTION_CACHES,
	OPTION_MOST_STACKS,
	OPTION_PMC,
	OPTION_GPU_CAPTURE,
	OPTION_NO_GPU,
	OPTION_NO_WAITS,
	OPTION_ROCM,
	OPTION_CALL_GRAPH,
	OPTION_APPEND,
};

/* clang-format off */
/* `stat` knows those for samples too, to say that `record` takes them. */
#define COMMON_OPTIONS                                                \
	{ "event", required_argument, NULL, 'e' },                    \
	{ "metrics", required_argument, NULL, 'M' },                  \
	{ "output", required_argument, NULL, 'o' },                   \
	{ "pid", required_argument, NULL, 'p' },                      \
	{ "freq", required_argument, NULL, 'F' },                     \
	{ "count", required_argument, NULL, 'c' },                    \
	{ "call-graph", required_argument, NULL, OPTION_CALL_GRAPH }, \
	{ "sampler", required_argument, NULL, OPTION_SAMPLER },       \
	{ "quiet", no_argument, NULL, 'q' },                          \
	{ "timeline", optional_argument, NULL, OPTION_TIMELINE },     \
	{ "pmc", required_argument, NULL, OPTION_PMC },               \
	{ "gpu-capture", required_argument, NULL, OPTION_GPU_CAPTURE }, \
	{ "no-gpu", no_argument, NULL, OPTION_NO_GPU },               \
	{ "no-waits", no_argument, NULL, OPTION_NO_WAITS },           \
	{ "exact", no_argument, NULL, OPTION_EXACT },                 \
	{ "caches", required_argument, NULL, OPTION_CACHES },         \
	{ "most-stacks", required_argument, NULL, OPTION_MOST_STACKS }, \
	{ "rocm", no_argument, NULL, OPTION_ROCM },                   \
	PL_REPORT_OPTIONS,                                            \
	PL_STACK_OPTIONS,                                             \
	PL_HELP_OPTION
/* clang-format on */

#define COMMON_LETTERS "+:c:e:F:M:o:p:qh"

static const struct option of_record[] = { COMMON_OPTIONS, { 0 } };
static const struct option of_stat[] = {
	{ "all-cpus", no_argument, NULL, 'a' },
	{ "cpu", required_argument, NULL, 'C' },
	{ "detailed", no_argument, NULL, 'd' },
	{ "interval-print", required_argument, NULL, 'I' },
	{ "repeat", required_argument, NULL, 'r' },
	{ "field-separator", required_argument, NULL, 'x' },
	{ "append", no_argument, NULL, OPTION_APPEND },
	COMMON_OPTIONS,
	{ 0 },
};

static const char *capture_name(int index)
{
	static const char *const names[] = { "all", "started", "unpaused", NULL };

	return names[index];
}

static int parse_capture(const char *value, enum pl_gpu_capture *capture)
{
	int index = pl_choose("--gpu-capture", value, capture_name);

	PL_TRY(index);
	*capture = (enum pl_gpu_capture)index;
	return 0;
}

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

static const char *call_graph_name(int index)
{
	static const char *const names[] = { "dwarf", "fp", "lbr", NULL };

	return names[index];
}

/* The number after a comma bounds perf's stacks. Ours are whole, so it is only checked. */
static int take_call_graph(const char *value, struct pl_stat_options *options)
{
	const char *comma = strchrnul(value, ',');
	pl_autofree char *how = strndup(value, (size_t)(comma - value));
	int index = how ? pl_choose("--call-graph", how, call_graph_name) : pl_fail_memory();
	uint64_t size;

	PL_TRY(index);
	options->wants_lbr = strcmp(call_graph_name(index), "lbr") == 0;
	return *comma ? pl_parse_number("the size in --call-graph", comma + 1, INT32_MAX, &size) :
			0;
}

static int take_frequency(const char *value, struct pl_collect_options *collect)
{
	long limit;

	collect->frequency_given = true;
	if (!pl_same_name(value, "max"))
		return pl_parse_number("-F", value, HIGHEST_FREQUENCY, &collect->frequency);
	collect->frequency = HIGHEST_FREQUENCY;
	if (pl_read_number("/proc/sys/kernel/perf_event_max_sample_rate", &limit) && limit > 0)
		collect->frequency = pl_min(collect->frequency, (uint64_t)limit);
	return 0;
}

static int take_sampling_option(int option, const char *value, struct pl_stat_options *options)
{
	struct pl_collect_options *collect = &options->collect;

	if (!collect->frequency)
		return fail_no_samples();
	collect->no_waits |= option == OPTION_NO_WAITS;
	if (option == 'g' || option == OPTION_NO_WAITS)
		return 0;
	if (option == OPTION_CALL_GRAPH)
		return take_call_graph(value, options);
	if (option == 'F')
		return take_frequency(value, collect);
	if (option == OPTION_MOST_STACKS)
		return pl_parse_number("--most-stacks", value, MOST_STACKS, &collect->most_stacks);
	if (option == 'c')
		return pl_parse_number("-c", value, 1ULL << 48, &collect->period);

	int index = pl_choose("--sampler", value, sampler_name);

	PL_TRY(index);
	collect->sampler = (enum pl_sampler_choice)index;
	return 0;
}

/* A bare number is milliseconds, as in perf, and not seconds, as in our other options. */
static int take_interval(const char *value, uint64_t *ns)
{
	bool has_unit = strpbrk(value, "smhSMH");
	int err = has_unit ? pl_parse_time("-I", value, ns) :
			     pl_parse_number("-I", value, INT32_MAX, ns);

	*ns *= has_unit ? 1 : NS_PER_MS;
	if (err || *ns < NS_PER_MS)
		return pl_fail(
			EINVAL,
			"-I takes whole milliseconds from 1 on, or a time such as 2s, not '%s'",
			value);
	return 0;
}

static int take_repeats(const char *value, uint64_t *nr_runs)
{
	*nr_runs = UINT64_MAX;
	if (strcmp(value, "0") == 0 || pl_parse_number("-r", value, INT32_MAX, nr_runs) == 0)
		return 0;
	return pl_fail(EINVAL,
		       "-r takes a number of runs, or 0 for as many as fit before Ctrl-C, not '%s'",
		       value);
}

static int take_cpus(const char *value, pl_cpu_list *cpus)
{
	int err = pl_cpu_list_parse(value, cpus);

	if (err == -ENOMEM)
		return pl_fail_memory();
	if (err || !cpus->count)
		return pl_fail(EINVAL, "-C takes the numbers of CPUs, as in 0-3,8, not '%s'",
			       value);
	return 0;
}

static int take_option(int option, const char *value, void *data)
{
	struct pl_stat_options *options = data;

	switch (option) {
	case 'a':
		options->all_cpus = true;
		return 0;
	case 'C':
		return take_cpus(value, &options->collect.cpus);
	case 'd':
		options->detail++;
		return 0;
	case 'I':
		return take_interval(value, &options->interval_ns);
	case 'r':
		return take_repeats(value, &options->collect.nr_runs);
	case 'x':
		options->separator = strcmp(value, "\\t") == 0 ? "\t" : value;
		return *value ? 0 : pl_fail(EINVAL, "-x takes a separator, as in -x,");
	case OPTION_APPEND:
		options->appends = true;
		return 0;
	case 'e':
		return pl_vec_push(&options->event_lists, value);
	case 'M':
		return pl_vec_push(&options->metric_lists, value);
	case OPTION_EXACT:
		options->collect.exact = true;
		return 0;
	case OPTION_CACHES:
		return pl_caches_parse(value, &options->collect.caches);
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
	case OPTION_CALL_GRAPH:
	case OPTION_MOST_STACKS:
	case OPTION_NO_WAITS:
	case OPTION_SAMPLER:
		return take_sampling_option(option, value, options);
	case OPTION_TIMELINE:
		options->collect.timeline = DEFAULT_TIMELINE;
		return value ? pl_parse_number("--timeline", value, INT32_MAX,
					       &options->collect.timeline) :
			       0;
	case OPTION_PMC:
		return pl_pmc_parse(value, &options->collect.pmc);
	case OPTION_GPU_CAPTURE:
		return parse_capture(value, &options->collect.gpu_capture);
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

static bool counts_cpus(const struct pl_stat_options *options)
{
	return options->all_cpus || options->collect.cpus.count;
}

static int check_target(const struct pl_stat_options *options, const char *verb)
{
	const struct pl_collect_options *collect = &options->collect;

	if (!collect->command && !collect->pids.count && !counts_cpus(options))
		return pl_fail(
			EINVAL,
			"nothing to count; try 'perfloom %s -- PROGRAM' or 'perfloom %s -p PID'",
			verb, verb);
	if (counts_cpus(options) && collect->pids.count)
		return pl_fail(EINVAL, "-p counts processes, and -a and -C whole CPUs; choose one");
	if (counts_cpus(options) && (collect->timeline || collect->pmc.count || collect->exact))
		return pl_fail(
			EINVAL,
			"-a and -C count whole CPUs, and --timeline, --pmc and --exact follow one program; choose one");
	if ((collect->timeline || collect->pmc.count) && collect->pids.count)
		return pl_fail(
			EINVAL,
			"--timeline and --pmc need a program that perfloom starts; 'perfloom stacks' reads the regions of a running one");
	if (collect->nr_runs > 1 && !collect->command)
		return pl_fail(EINVAL, "-r needs a program to repeat; '-- sleep SECONDS' will do");
	return 0;
}

static int check_sampling(const struct pl_stat_options *options)
{
	const struct pl_collect_options *collect = &options->collect;
	const struct pl_query *query = &options->report.query;

	if (options->collect.frequency_given && collect->period)
		return pl_fail(EINVAL, "choose one of -F and -c");
	if (!collect->frequency && query->filter.time != PL_GPU_TIME &&
	    (query->filter.time || (query->view && query->view->of_stacks)))
		return fail_no_samples();
	if ((collect->no_waits || collect->exact) &&
	    (query->filter.time ? pl_time_has_waits(query->filter.time) :
				  query->view == &pl_activity_view))
		return pl_fail(EINVAL, "that table needs waits, which %s leaves out",
			       collect->exact ? "--exact" : "--no-waits");
	return 0;
}

/* -x, -r, -I, -a and -C are all about totals, which leaves fewer forms for the summary. */
static int check_form(const struct pl_stat_options *options)
{
	const struct pl_report_options *report = &options->report;
	bool is_for_programs = report->outlet.format->audience == PL_FOR_PROGRAMS;
	bool wants_rows =
		report->query.per || (report->query.view && report->query.view != &pl_event_view &&
				      report->query.view != &pl_metric_view);
	bool chooses_rows = wants_rows || report->query.sort || report->outlet.limit;
	bool repeats = options->collect.nr_runs > 1;

	if (options->separator && is_for_programs)
		return pl_fail(EINVAL, "-x gives perf's fields, and --format ours; choose one");
	if (repeats && options->interval_ns)
		return pl_fail(EINVAL, "-r sums up whole runs, and -I splits one; choose one");
	if (counts_cpus(options) && wants_rows)
		return pl_fail(EINVAL, "-a and -C give totals, and no rows for --by or --per");
	if (chooses_rows &&
	    (options->separator || repeats || (options->interval_ns && is_for_programs)))
		return pl_fail(
			EINVAL,
			"%s shows totals, and takes no --by, --per, --sort or --limit; for those, add '-o FILE.db' and use 'perfloom report FILE.db'",
			options->separator ? "-x" :
			repeats		   ? "-r" :
					     "-I with --format");
	return pl_check_report_options(report);
}

/* Scripts for perf read the lines of -x from the file of -o. */
static int choose_files(struct pl_stat_options *options)
{
	const char *extension = options->path ? strrchr(options->path, '.') : NULL;

	if (options->separator && !(extension && strcasecmp(extension, ".db") == 0))
		options->text_path = pl_steal(&options->path);
	if (options->appends && !options->text_path)
		return pl_fail(
			EINVAL,
			"--append goes with '-x SEP -o FILE'. A profile holds one run, and 'perfloom report' shows many as one");
	if (options->path && strcmp(options->path, "-") == 0)
		return pl_fail(EINVAL,
			       "cannot write '-': a profile has to be a file, and not stdout");
	return 0;
}

static int set_up_exact(struct pl_stat_options *options)
{
	if (options->collect.pids.count)
		return pl_fail(EINVAL, "--exact needs a program that perfloom starts");
	if (options->collect.frequency_given || options->collect.period || options->collect.sampler)
		return pl_fail(EINVAL, "--exact counts every instruction, and takes no samples");
	if (options->interval_ns)
		return pl_fail(
			EINVAL,
			"--exact has its counts only when a thread ends, and so cannot serve -I");
	if (!options->collect.caches.line_size)
		options->collect.caches = PL_DEFAULT_CACHES;
	options->collect.most_stacks = options->collect.most_stacks ?: DEFAULT_STACKS;
	pl_exact_choose();
	PL_TRY(pl_exact_check());
	if (options->event_lists.count)
		return 0;
	return pl_vec_push(&options->event_lists, "instructions,task-clock");
}

/* With -d or -x and no -e the events are perf's own, since its users' scripts look for those. */
static int wish_for_events(struct pl_stat_options *options)
{
	static const char *const details[] = { "", DETAIL_1, DETAIL_2, DETAIL_3 };
	const char *detail = details[pl_min(options->detail, ARRAY_SIZE(details) - 1)];

	if (options->collect.events.count || !(*detail || options->separator)) {
		options->collect.wished_events = *detail ? detail : NULL;
		return 0;
	}
	if (asprintf(&options->wished_events, "%s," PERF_DEFAULTS "%s%s",
		     counts_cpus(options) ? "cpu-clock" : "task-clock", *detail ? "," : "",
		     detail) < 0) {
		options->wished_events = NULL;
		return pl_fail_memory();
	}
	options->collect.wished_events = options->wished_events;
	return 0;
}

/* A profile of --exact has to have one of the tool's events, since its stacks consist of those. */
static int add_exact_event(pl_event_list *events)
{
	pl_vec_for_each(event, events)
		if (pl_counter_is_exact(&event->terms[0].counter))
			return 0;
	return pl_event_list_parse("instructions", events);
}

/* Call it after all options are taken, since --exact changes what the names of events mean. */
static int parse_events(struct pl_stat_options *options)
{
	if (options->collect.exact)
		PL_TRY(set_up_exact(options));
	else if (options->collect.caches.line_size || options->collect.most_stacks)
		return pl_fail(EINVAL, "%s goes with --exact",
			       options->collect.most_stacks ? "--most-stacks" : "--caches");
	if (options->metric_lists.count && !options->event_lists.count)
		PL_TRY(pl_vec_push(&options->event_lists,
				   counts_cpus(options) ? "cpu-clock" : "task-clock"));
	pl_vec_for_each(list, &options->event_lists)
		PL_TRY(pl_event_list_parse(*list, &options->collect.events));
	pl_vec_for_each(list, &options->metric_lists)
		PL_TRY(pl_metrics_choose(*list, &options->collect.metrics,
					 &options->collect.events));
	if (options->collect.exact && options->collect.frequency)
		PL_TRY(add_exact_event(&options->collect.events));
	return wish_for_events(options);
}

static int choose_cpus(struct pl_stat_options *options)
{
	if (!options->collect.cpus.count)
		PL_TRY(pl_online_cpus(&options->collect.cpus));
	/* CSV and JSON would otherwise be by process, and empty. */
	if (options->report.outlet.format->audience == PL_FOR_PROGRAMS &&
	    !options->report.query.view)
		options->report.query.view =
			options->metric_lists.count ? &pl_metric_view : &pl_event_view;
	/* It comes before the events, whose refusal would name a lesser remedy. */
	return pl_check_cpus(&options->collect.cpus);
}

int pl_take_stat_options(int argc, char **argv, struct pl_stat_options *options)
{
	bool records = options->collect.frequency;

	options->report.outlet = pl_outlet_to(stderr);
	PL_TRY(pl_take_options(argc, argv,
			       records ? COMMON_LETTERS "g" : COMMON_LETTERS "aC:dI:r:x:",
			       records ? of_record : of_stat, take_option, options));
	options->collect.command = optind < argc ? argv + optind : NULL;
	PL_TRY(check_target(options, argv[0]));
	PL_TRY(check_sampling(options));
	PL_TRY(check_form(options));
	PL_TRY(choose_files(options));
	if (counts_cpus(options))
		PL_TRY(choose_cpus(options));
	return parse_events(options);
}

void pl_stat_options_free(struct pl_stat_options *options)
{
	pl_vec_free(&options->collect.events);
	pl_vec_free(&options->collect.pids);
	pl_vec_free(&options->collect.cpus);
	pl_vec_free(&options->event_lists);
	pl_vec_free(&options->metric_lists);
	pl_metric_choice_free(&options->collect.metrics);
	pl_strings_free(&options->collect.pmc);
	free(options->wished_events);
}

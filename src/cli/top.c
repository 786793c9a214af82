#include "views/top.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/memstream.h"
#include "cli/cli.h"
#include "cli/screen.h"
#include "collect/collect.h"
#include "views/human.h"

static const char help[] =
	"Usage: perfloom top [OPTION]... [--] PROGRAM [ARGUMENT]...\n"
	"       perfloom top [OPTION]... -p PID[,PID]...\n"
	"Shows the processes, activities and functions of a job's last five seconds, live.\n\n"
	"  -p, --pid PIDS       attach until q, Ctrl-C or their end\n"
	"  -d, --delay TIME     between two pictures (1s)\n"
	"  -n, --count N        with -p: end after so many\n" PL_STACK_HELP
	"\nIt exits with the program's status, as 'perfloom stat' does.\n";

#define SPAN_NS (5 * NS_PER_S)
#define SHORTEST_DELAY_NS (100 * NS_PER_MS)

struct top {
	struct pl_viewer viewer;
	struct pl_collect_options collect;
	struct pl_report_options report;
	struct pl_screen screen;
	uint64_t most_pictures, nr_pictures;
};

static struct top *self_of(struct pl_viewer *viewer)
{
	return container_of(viewer, struct top, viewer);
}

static int show(struct pl_viewer *viewer, struct pl_profile *profile)
{
	struct top *top = self_of(viewer);
	struct pl_outlet outlet = top->report.outlet;
	pl_autofree char *picture = NULL;
	size_t size;

	outlet.file = open_memstream(&picture, &size);
	if (!outlet.file)
		return pl_fail_memory();

	int err = pl_put_top(profile, top->report.query.filter, pl_screen_height(&top->screen),
			     &outlet);

	PL_TRY(pl_close_memstream(outlet.file, &picture));
	top->nr_pictures++;
	return err ?: pl_screen_paint(&top->screen, picture);
}

static bool wants_end(struct pl_viewer *viewer)
{
	const struct top *top = self_of(viewer);

	return top->nr_pictures >= top->most_pictures || pl_screen_wants_end(&top->screen);
}

static void pause_screen(struct pl_viewer *viewer)
{
	pl_screen_leave(&self_of(viewer)->screen);
}

static int take_option(int option, const char *value, void *data)
{
	struct top *top = data;

	if (option == 'p')
		return pl_parse_pids(value, &top->collect.pids);
	if (option == 'n')
		return pl_parse_number("-n", value, INT32_MAX, &top->most_pictures);
	if (option != 'd')
		return pl_take_report_option(option, value, &top->report);
	PL_TRY(pl_parse_time("-d", value, &top->viewer.interval_ns));
	top->viewer.span_ns = pl_max(top->viewer.interval_ns, SPAN_NS);
	return top->viewer.interval_ns < SHORTEST_DELAY_NS ?
		       pl_fail(EINVAL, "-d takes at least 100ms") :
		       0;
}

static void free_top(struct top *top)
{
	pl_screen_close(&top->screen);
	pl_vec_free(&top->collect.pids);
}

static int run(int argc, char **argv, int *status)
{
	static const struct option known[] = {
		{ "pid", required_argument, NULL, 'p' },
		{ "delay", required_argument, NULL, 'd' },
		{ "count", required_argument, NULL, 'n' },
		PL_STACK_OPTIONS,
		PL_HELP_OPTION,
		{ 0 },
	};
	pl_cleanup(free_top) struct top top = {
		{ NS_PER_S, SPAN_NS, show, wants_end, pause_screen },
		{ .frequency = PL_DEFAULT_FREQUENCY, .viewer = &top.viewer, .no_gpu = true },
		{ .outlet = pl_outlet_to(stdout) },
		{ -1 },
		UINT64_MAX,
	};
	struct pl_outlet remarks = pl_outlet_to(stderr);
	pl_autoprofile struct pl_profile *profile = NULL;

	PL_TRY(pl_take_options(argc, argv, "+:d:n:p:h", known, take_option, &top));
	/* No program has a number for its name. */
	if (optind == argc - 1 && *argv[optind] &&
	    !argv[optind][strspn(argv[optind], "0123456789,")])
		PL_TRY(pl_parse_pids(argv[optind++], &top.collect.pids));
	top.collect.command = optind < argc ? argv + optind : NULL;
	if (!top.collect.command == !top.collect.pids.count)
		return pl_fail(EINVAL, "top takes either '-- PROGRAM' or '-p PID'");
	if (top.collect.command && top.most_pictures != UINT64_MAX)
		return pl_fail(EINVAL, "-n goes with -p, since top ends when its program does");
	if (top.report.query.filter.time == PL_GPU_TIME)
		return pl_fail(EINVAL, "top takes no GPU time; 'perfloom record' does");
	PL_TRY(pl_screen_open(&top.screen, top.collect.command));
	PL_TRY(pl_collect(&top.collect, &profile, status));
	if (!top.nr_pictures)
		PL_TRY(show(&top.viewer, profile));
	pl_screen_leave(&top.screen);
	pl_put_losses(&remarks, pl_profile_overview(profile));
	return 0;
}

const struct pl_command pl_top_command = {
	"top", "watch what a job is doing, live", help, PL_EXIT_FAILURE, run,
};

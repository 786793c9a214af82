/* `stat` and `record`, which is the same with call stacks. */
#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "cli/perf_habits.h"
#include "cli/stat_output.h"
#include "views/human.h"

#define RANKS_GRACE_NS (900 * NS_PER_MS)

/* `perf stat -o` writes text, so people expect that here too. */
static void say_that_it_is_no_text(const struct pl_stat_options *options, const char *path)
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
	if (expects_text && !options->separator)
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

static void say_that_lbr_is_unused(const struct pl_stat_options *options)
{
	if (options->wants_lbr && !options->quiet &&
	    options->report.outlet.format->audience == PL_FOR_PEOPLE)
		pl_put_paragraph(
			&options->report.outlet, PL_YELLOW, "Note: ",
			"The stacks were unwound, as always. The CPU's branch records (lbr) were not used.");
}

/* `perf stat record` and `perf stat report` look like programs that are not there. */
static int explain_failure(const struct pl_stat_options *options, int err, int status)
{
	if (status != PL_EXIT_NOT_FOUND || options->collect.frequency)
		return err;
	pl_add_perf_hint("stat", options->collect.command[0]);
	return err;
}

static int measure(const struct pl_stat_options *options, int *status)
{
	pl_autofree char *path = options->path ? pl_output_path(options->path) : NULL;
	pl_cleanup(pl_destination_free) struct pl_destination destination = { .held_fd = -1 };
	pl_cleanup(pl_stat_output_free) struct pl_stat_output output = { 0 };
	pl_autoprofile struct pl_profile *profile = NULL;
	struct pl_collect_options collect = options->collect;

	if (options->path) {
		PL_TRY(path ? pl_destination_init(&destination, path) : pl_fail_memory());
		collect.destination = &destination;
	}
	PL_TRY(pl_stat_output_init(&output, options));
	if (options->separator || options->interval_ns || collect.nr_runs > 1)
		collect.listener = &output.listener;

	/* If a later run of a series cannot be made, the earlier ones are still worth showing. */
	int failure = pl_collect(&collect, &profile, status);

	if (failure && !output.runs.wall_ns.nr_runs)
		return explain_failure(options, failure, *status);

	/* The file comes first, since stderr may block. */
	int err = path ? pl_destination_finish(&destination, profile) : 0;

	err = pl_stat_output_finish(&output, profile, options->quiet && !err) ?: err;
	if (err)
		*status = PL_EXIT_FAILURE;
	if (!err && path) {
		say_that_it_is_no_text(options, destination.name);
		say_that_lbr_is_unused(options);
		wait_for_other_ranks(&pl_profile_overview(profile)->run, *status);
	}
	return err ?: failure;
}

static int run(int argc, char **argv, struct pl_stat_options defaults, int *status)
{
	pl_cleanup(pl_stat_options_free) struct pl_stat_options options = defaults;

	PL_TRY(pl_take_stat_options(argc, argv, &options));
	return measure(&options, status);
}

static int run_stat(int argc, char **argv, int *status)
{
	return run(argc, argv, (struct pl_stat_options){ 0 }, status);
}

static int run_record(int argc, char **argv, int *status)
{
	return run(argc, argv,
		   (struct pl_stat_options){ .collect.frequency = PL_DEFAULT_FREQUENCY,
					     .path = PL_DEFAULT_PROFILE },
		   status);
}

const struct pl_command pl_stat_command = {
	"stat",	      "run a program, and show what each process and thread used",
	pl_stat_help, PL_EXIT_FAILURE,
	run_stat,
};

const struct pl_command pl_record_command = {
	"record",	"the same with call stacks, stored in a profile",
	pl_record_help, PL_EXIT_FAILURE,
	run_record,
};

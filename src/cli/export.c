#include <string.h>

#include "base/error.h"
#include "cli/cli.h"
#include "cli/export_file.h"
#include "export/export.h"
#include "views/html/html.h"
#include "views/human.h"

static const char help[] =
	"Usage: perfloom export [PROFILE|FOLDER]... [OPTION]... -o FILE\n"
	"Writes a stored profile, by default " PL_DEFAULT_PROFILE
	", for a browser or another tool.\n\n"
	"  -o, --output FILE    where to; - is stdout\n"
	"      --format FORMAT  by default, what the name of the file ends with:\n"
	"                         html    .html    one page that works offline\n"
	"                         pprof   .pb.gz   call stacks for 'go tool pprof'\n"
	"                         trace   .json    a timeline for Perfetto or Chrome\n"
	"                         folded  .folded  call stacks for flamegraph.pl\n"
	"      --pid PID        only this process\n"
	"      --tid TID        only this thread\n"
	"      --region NAME    only what ran inside this region\n" PL_STACK_HELP PL_EVENT_HELP
		PL_WINDOW_HELP
	"      --source FOLDER  put the costly lines of the sources in this folder into the\n"
	"                       page; it can be repeated\n"
	"      --limit N        a smaller page, with N rows in a table (1000000)\n";

enum {
	OPTION_SOURCE = PL_FIRST_OWN_OPTION
};

#define REGIONS_FOR_STACKS                                                                          \
	"This profile has no samples, so the stacks are its regions, by wall time in nanoseconds. " \
	"'perfloom record' takes call stacks."
#define NO_SOURCE                                                                                         \
	"The page has no source text: --source has no file that has a cost and is as it was in the run. " \
	"'perfloom annotate FUNCTION' says what is wrong with one."
#define THREADS_FOR_SPANS                                                                            \
	"There are no samples, region spans or kernels to show, so the trace has only the lives of " \
	"threads. 'perfloom record' takes samples, and '--timeline' keeps spans during a run."

/* Ours start with the table of strings, whose first is empty. */
static bool is_pprof(const char *start, size_t size)
{
	return size > 3 && memcmp(start, "\x32\0\x32", 3) == 0;
}

static bool is_trace(const char *start, size_t size)
{
	const char *ours = "{\"displayTimeUnit\":\"ns\",\"otherData\":";

	return pl_starts_with(start, ours);
}

/* Each whole line has a semicolon with no blank after it, and ends with a number. */
static bool is_folded(const char *start, size_t size)
{
	const char *line = start;

	for (const char *end; (end = strchr(line, '\n')); line = end + 1) {
		const char *blank = memrchr(line, ' ', (size_t)(end - line));
		const char *semicolon = memchr(line, ';', (size_t)(end - line));

		if (!blank || !semicolon || semicolon[1] == ' ' || blank + 1 == end ||
		    blank + 1 + strspn(blank + 1, "0123456789") != end)
			return false;
	}
	return line > start;
}

static const struct export_format {
	const char *name;
	/* NULL for the page, which takes more options. */
	int (*write)(struct pl_profile *profile, const struct pl_query *query, FILE *out);
	const char *endings[3];
	pl_export_test *is_export;
	const char *fallback; /* The note to show after PL_EXPORT_FELL_BACK. */
	bool binary;
	bool shows_losses; /* The file shows what was lost, so stderr need not. */
	bool has_timeline;
} formats[] = {
	{ "html",
	  NULL,
	  { ".html", ".htm" },
	  pl_is_page,
	  .shows_losses = true,
	  .has_timeline = true },
	{ "pprof",
	  pl_export_pprof,
	  { ".pb.gz", ".pprof", ".pprof.gz" },
	  is_pprof,
	  REGIONS_FOR_STACKS,
	  true },
	{ "trace",
	  pl_export_trace,
	  { ".json", ".trace" },
	  is_trace,
	  THREADS_FOR_SPANS,
	  .has_timeline = true },
	{ "folded", pl_export_folded, { ".folded", ".collapsed" }, is_folded, REGIONS_FOR_STACKS },
};

struct export_options {
	struct pl_report_options report;
	const struct export_format *format;
	const char *output;
	pl_source_folders sources;
};

static void free_options(struct export_options *options)
{
	pl_vec_free(&options->sources);
}

static const char *export_format_name(int index)
{
	return (size_t)index < ARRAY_SIZE(formats) ? formats[index].name : NULL;
}

static int take_option(int option, const char *value, void *data)
{
	struct export_options *options = data;

	if (option == 'o') {
		options->output = value;
		return 0;
	}
	if (option == OPTION_SOURCE)
		return pl_add_source_folder(&options->sources, value);
	if (option != PL_OPTION_FORMAT)
		return pl_take_report_option(option, value, &options->report);

	int index = pl_choose("--format", value, export_format_name);

	PL_TRY(index);
	options->format = &formats[index];
	return 0;
}

static const struct export_format *format_of(const char *path)
{
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		for (size_t j = 0; j < ARRAY_SIZE(formats[i].endings); j++)
			if (formats[i].endings[j] && pl_has_ending(path, formats[i].endings[j]))
				return &formats[i];
	return NULL;
}

struct export_job {
	struct pl_profile *profile;
	const struct export_options *options;
};

static int write_export(FILE *out, void *data)
{
	const struct export_job *job = data;
	const struct export_format *format = job->options->format;
	const struct pl_report_options *report = &job->options->report;

	if (format->binary && isatty(fileno(out)))
		return pl_fail(EINVAL, "%s is binary, and not for a terminal; name a file with -o",
			       format->name);
	if (format->write)
		return format->write(job->profile, &report->query, out);
	return pl_write_page(job->profile,
			     &(struct pl_page_request){ report->query.filter, report->outlet.limit,
							job->options->sources },
			     out);
}

static int export_profile(struct pl_profile *profile, const struct export_options *options)
{
	struct pl_outlet outlet = pl_outlet_to(stderr);
	int result = pl_write_output(options->output, pl_profile_overview(profile)->readers,
				     write_export, &(struct export_job){ profile, options });

	PL_TRY(result);
	if (result == PL_EXPORT_FELL_BACK && options->format->fallback)
		pl_put_paragraph(&outlet, PL_YELLOW, "Note: ", options->format->fallback);
	if (result == PL_PAGE_LACKS_SOURCE)
		pl_put_paragraph(&outlet, PL_YELLOW, "Note: ", NO_SOURCE);
	if (options->format->write && !options->format->has_timeline &&
	    pl_has_drawn_callers(pl_profile_overview(profile)))
		pl_put_paragraph(&outlet, PL_YELLOW, "Note: ", PL_DRAWN_CALLERS);
	if (!options->format->shows_losses)
		pl_put_losses(&outlet, pl_profile_overview(profile));
	return 0;
}

static int run(int argc, char **argv, int *status)
{
	static const struct option known[] = {
		{ "output", required_argument, NULL, 'o' },
		{ "source", required_argument, NULL, OPTION_SOURCE },
		{ "limit", required_argument, NULL, PL_OPTION_LIMIT },
		PL_FORMAT_OPTION,
		PL_FILTER_OPTIONS,
		PL_WINDOW_OPTIONS,
		PL_STACK_OPTIONS,
		PL_EVENT_OPTION,
		PL_HELP_OPTION,
		{ 0 },
	};
	pl_cleanup(free_options) struct export_options options = { 0 };
	pl_autoprofile struct pl_profile *profile = NULL;

	PL_TRY(pl_take_options(argc, argv, ":ho:", known, take_option, &options));
	if (!options.output || !*options.output)
		return pl_fail(EINVAL, "export needs a file, as in '-o profile.html'; - is stdout");
	if (!options.format)
		options.format = format_of(options.output);
	if (!options.format)
		return pl_fail(
			EINVAL,
			"the name '%s' tells no format; --format takes html, pprof, trace or folded",
			options.output);
	if (options.format->write == pl_export_trace &&
	    options.report.query.filter.time == PL_GPU_TIME)
		return pl_fail(EINVAL, "a trace shows a GPU's time on its queues; "
				       "'--time gpu' goes with html, pprof and folded");
	if (options.format->write && (options.sources.count || options.report.outlet.limit))
		return pl_fail(EINVAL, "%s goes with a page, and not with %s",
			       options.sources.count ? "--source" : "--limit",
			       options.format->name);
	PL_TRY(pl_check_output(options.output, options.format->is_export));
	options.report.window.needs_slices = options.format->has_timeline;
	PL_TRY(pl_open_operands(argv + optind, argc - optind, options.report.window, &profile));
	PL_TRY(pl_apply_event_option(&options.report, profile));
	return export_profile(profile, &options);
}

const struct pl_command pl_export_command = {
	"export", "write a profile as a web page, for pprof, or as a trace", help, PL_EXIT_TROUBLE,
	run,
};

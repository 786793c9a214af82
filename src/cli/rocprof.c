/* rocprofv3's command line. */
#include "cli/rocprof.h"

#include <string.h>

#include "base/error.h"
#include "cli/cli.h"
#include "collect/collect.h"

static const char help[] =
	"Usage: perfloom rocprof [OPTION]... -- PROGRAM [ARGUMENT]...\n"
	"Takes rocprofv3's options and writes its CSV files, for OpenCL, CUDA and HIP.\n\n"
	"      --kernel-trace               a row for each launch (the default)\n"
	"      --marker-trace               a row for each roctx, NVTX or perfloom range\n"
	"      --stats                      a row for each kernel\n"
	"      --pmc COUNTER...             a row for each launch and counter\n"
	"  -i, --input FILE                 one run for each 'pmc:' line, into pmc_N/\n"
	"  -d, --output-directory FOLDER\n"
	"  -o, --output-file NAME           the default is %hostname%/%pid%\n"
	"  -f, --output-format csv\n"
	"      --kernel-include-regex REGEX\n"
	"      --kernel-exclude-regex REGEX\n"
	"      --kernel-iteration-range N...  launches of each kernel, as in [1,3,5-8]\n"
	"  -T, --truncate-kernels           names without scope and arguments\n"
	"  -M, --mangled-kernels            names as the runtime has them\n"
	"  -L, --list-avail                 the counters\n\n"
	"FOLDER and NAME can have %hostname%, %pid%, %rank%, %size%, %job%, %nid%, %tag%,\n"
	"%launch_time% and %env{NAME}%. No file is ever replaced.\n"
	"The exit status is as for 'perfloom stat'.\n";

#define LARGEST_INPUT (1 << 20)

enum {
	OPTION_KERNEL_TRACE = PL_FIRST_OWN_OPTION,
	OPTION_MARKER_TRACE,
	OPTION_STATS,
	OPTION_PMC,
	OPTION_INCLUDE,
	OPTION_EXCLUDE,
	OPTION_ITERATIONS,
	OPTION_UNSUPPORTED
};

/* clang-format off */
#define UNSUPPORTED(name) { name, optional_argument, NULL, OPTION_UNSUPPORTED }

static const struct option known[] = {
	{ "kernel-trace", optional_argument, NULL, OPTION_KERNEL_TRACE },
	{ "marker-trace", optional_argument, NULL, OPTION_MARKER_TRACE },
	{ "stats", optional_argument, NULL, OPTION_STATS },
	{ "pmc", required_argument, NULL, OPTION_PMC },
	{ "input", required_argument, NULL, 'i' },
	{ "output-directory", required_argument, NULL, 'd' },
	{ "output-file", required_argument, NULL, 'o' },
	{ "output-format", required_argument, NULL, 'f' },
	{ "kernel-include-regex", required_argument, NULL, OPTION_INCLUDE },
	{ "kernel-exclude-regex", required_argument, NULL, OPTION_EXCLUDE },
	{ "kernel-iteration-range", required_argument, NULL, OPTION_ITERATIONS },
	{ "truncate-kernels", optional_argument, NULL, 'T' },
	{ "mangled-kernels", optional_argument, NULL, 'M' },
	{ "list-avail", optional_argument, NULL, 'L' },
	PL_HELP_OPTION,
	/* rocprofv3's other common options are listed, so as not to be taken for typing errors. */
	UNSUPPORTED("sys-trace"), UNSUPPORTED("runtime-trace"), UNSUPPORTED("hip-trace"),
	UNSUPPORTED("hip-runtime-trace"), UNSUPPORTED("hsa-trace"), UNSUPPORTED("rccl-trace"),
	UNSUPPORTED("kokkos-trace"), UNSUPPORTED("memory-copy-trace"),
	UNSUPPORTED("memory-allocation-trace"), UNSUPPORTED("scratch-memory-trace"),
	UNSUPPORTED("kernel-rename"), UNSUPPORTED("summary"), UNSUPPORTED("att"),
	UNSUPPORTED("collection-period"), UNSUPPORTED("pc-sampling-beta-enabled"),
	{ 0 },
};
/* clang-format on */

struct rocprof_options {
	char **argv;
	int separator; /* The index of "--" in argv, or 0. */
	const char *input;
	bool list;
	pl_pmc_list pmc;
	pl_rocprof_passes passes;
	struct pl_rocprof_request request;
};

static void free_rocprof_options(struct rocprof_options *options)
{
	pl_strings_free(&options->pmc);
	pl_vec_for_each(pass, &options->passes)
		pl_strings_free(pass);
	pl_vec_free(&options->passes);
	pl_rocprof_filter_free(&options->request.filter);
}

/* Takes a further value of the current option. Only a later "--" tells it from the program. */
static const char *next_value(const struct rocprof_options *options)
{
	return optind < options->separator && options->argv[optind][0] != '-' ?
		       options->argv[optind++] :
		       NULL;
}

static int take_switch(const struct rocprof_options *options, const char *value, bool *on)
{
	static const char *const words[][2] = { { "false", "true" }, { "no", "yes" },
						{ "off", "on" },     { "0", "1" },
						{ "n", "y" },	     { "f", "t" } };
	const char *typed = options->argv[optind - 1];
	const char *word = value ? value : next_value(options);

	for (size_t i = 0; word && i < ARRAY_SIZE(words); i++) {
		*on = strcasecmp(word, words[i][true]) == 0;
		if (*on || strcasecmp(word, words[i][false]) == 0)
			return 0;
	}
	if (value)
		return pl_fail(EINVAL, "%.*s takes true or false, not '%s'",
			       (int)strcspn(typed, "="), typed, value);
	/* Any other word is the program, so give it back. The "--" was one of its arguments. */
	optind -= word != NULL;
	*on = true;
	return 0;
}

static int take_list_item(struct rocprof_options *options, int option, const char *value)
{
	if (option == OPTION_ITERATIONS)
		return pl_rocprof_parse_iterations(value, &options->request.filter.iterations);
	if (option == OPTION_PMC && (value[0] == '-' || !value[strspn(value, ", \t")]))
		return pl_fail(EINVAL, "--pmc needs a counter; see --list-avail");
	if (option == OPTION_PMC)
		return pl_pmc_parse(value, &options->pmc);
	if (strcasecmp(value, "csv") != 0)
		return pl_fail(ENOTSUP,
			       "the output format '%s' is not supported; there is only csv", value);
	return 0;
}

static int take_option(int option, const char *value, void *data)
{
	struct rocprof_options *options = data;
	struct pl_rocprof_request *request = &options->request;

	switch (option) {
	case OPTION_KERNEL_TRACE:
		return take_switch(options, value, &request->wanted[PL_ROCPROF_KERNEL_TRACE]);
	case OPTION_MARKER_TRACE:
		return take_switch(options, value, &request->wanted[PL_ROCPROF_MARKERS]);
	case OPTION_STATS:
		return take_switch(options, value, &request->wanted[PL_ROCPROF_KERNEL_STATS]);
	case 'T':
		return take_switch(options, value, &request->truncated);
	case 'M':
		return take_switch(options, value, &request->mangled);
	case 'L':
		return take_switch(options, value, &options->list);
	case 'i':
		if (options->input)
			return pl_fail(EINVAL, "-i can be given only once");
		options->input = value;
		return 0;
	case 'd':
		request->place.folder = value;
		return 0;
	case 'o':
		request->place.name = *value ? value : NULL;
		return 0;
	case OPTION_INCLUDE:
		return pl_rocprof_pattern_set(&request->filter.include, "--kernel-include-regex",
					      value);
	case OPTION_EXCLUDE:
		return pl_rocprof_pattern_set(&request->filter.exclude, "--kernel-exclude-regex",
					      value);
	case OPTION_PMC:
	case OPTION_ITERATIONS:
	case 'f':
		for (; value; value = next_value(options))
			PL_TRY(take_list_item(options, option, value));
		return 0;
	default:
		return pl_fail(ENOTSUP,
			       "rocprofv3's %s is not supported; see 'perfloom rocprof --help'",
			       options->argv[optind - 1]);
	}
}

static int read_input(struct rocprof_options *options)
{
	const char *path = options->input;
	pl_autofree char *text = malloc(LARGEST_INPUT + 1);
	FILE *file = text ? fopen(path, "re") : NULL;

	if (!file)
		return pl_fail_errno("cannot read '%s'", path);

	size_t size = fread(text, 1, LARGEST_INPUT + 1, file);
	int err = ferror(file) ? pl_fail_errno("cannot read '%s'", path) : 0;

	fclose(file);
	PL_TRY(err);
	if (size > LARGEST_INPUT)
		return pl_fail(EFBIG, "'%s' is too large for an input file", path);
	err = pl_rocprof_parse_input(text, size, &options->passes, &options->request.filter);
	if (err)
		return pl_fail(-err, "%s, %s", path, perfloom_last_error());
	if (options->passes.count && options->pmc.count)
		return pl_fail(EINVAL, "both --pmc and '%s' name counters; use one of them", path);
	return 0;
}

static int profile_program(struct rocprof_options *options, char *const *command, int *status)
{
	struct pl_rocprof_request *request = &options->request;

	if (options->input)
		PL_TRY(read_input(options));

	bool numbered = options->passes.count > 0;

	if (!command[0])
		return pl_fail(EINVAL,
			       "nothing to run; try 'perfloom rocprof --kernel-trace -- PROGRAM'");
	if (!numbered) {
		PL_TRY(pl_vec_push(&options->passes, options->pmc));
		options->pmc = (pl_pmc_list){ 0 };
	}
	request->wanted[PL_ROCPROF_COUNTERS] = options->passes.items[0].count > 0;
	if (!request->wanted[PL_ROCPROF_COUNTERS] && !request->wanted[PL_ROCPROF_MARKERS])
		request->wanted[PL_ROCPROF_KERNEL_TRACE] = true;
	request->place.program = command[0];
	request->place.start_time = time(NULL);
	return pl_rocprof_run(command, &options->passes, numbered, request, status);
}

static void put_counter(const char *name, const char *description, void *out)
{
	fprintf(out, "%-12s %s\n", name, description);
}

static void list_counters(void)
{
	if (pl_pmc_each(put_counter, stdout) != 0)
		printf("\nThere are no NVIDIA metrics: %s.\n", perfloom_last_error());
	puts("AMD's hardware counters are not supported.");
}

static int run(int argc, char **argv, int *status)
{
	pl_cleanup(free_rocprof_options) struct rocprof_options options = { .argv = argv };

	for (int i = 1; i < argc && !options.separator; i++)
		if (strcmp(argv[i], "--") == 0)
			options.separator = i;
	PL_TRY(pl_take_options(argc, argv, "+:i:d:o:f:TMLh", known, take_option, &options));
	if (!options.list)
		return profile_program(&options, argv + optind, status);
	list_counters();
	return 0;
}

const struct pl_command pl_rocprof_command = {
	"rocprof", "trace GPU kernels with rocprofv3's options, into its CSV files",
	help,	   PL_EXIT_FAILURE,
	run,
};

/* rocprofv3's command line. */
#include "cli/rocprof/rocprof.h"

#include <string.h>

#include "base/error.h"
#include "base/memstream.h"
#include "cli/cli.h"

static const char help[] =
	"Usage: perfloom rocprof [OPTION]... -- PROGRAM [ARGUMENT]...\n"
	"Takes rocprofv3's options and writes its CSV files, for OpenCL, CUDA and HIP.\n\n"
	"      --kernel-trace               a row for each launch (the default)\n"
	"      --memory-copy-trace          a row for each copy\n"
	"      --marker-trace               a row for each roctx, NVTX or perfloom range\n"
	"  -r, --runtime-trace              all three\n"
	"  -s, --sys-trace                  the same\n"
	"      --pmc COUNTER...             a row for each launch and counter\n"
	"      --stats                      a row for each kernel, direction and range\n"
	"  -S, --summary                    the same as one table, on stderr\n"
	"  -D, --summary-per-domain         a table each for kernels, copies and ranges\n"
	"      --summary-groups REGEX...    a table for the domains that match\n"
	"      --summary-output-file NAME   stderr, stdout or the end of a file's name\n"
	"  -u, --summary-units UNIT         nsec (the default), usec, msec or sec\n"
	"  -i, --input FILE                 a run for each 'pmc:' line, JSON or YAML job\n"
	"  -d, --output-directory FOLDER\n"
	"  -o, --output-file NAME           the default is %hostname%/%pid%\n"
	"  -f, --output-format csv\n"
	"  -A, --agent-index KIND           absolute, relative or type-relative\n"
	"      --kernel-include-regex REGEX\n"
	"      --kernel-exclude-regex REGEX\n"
	"      --kernel-iteration-range N...  launches of each kernel, as in [1,3,5-8]\n"
	"  -P, --collection-period DELAY:LENGTH:REPEATS...\n"
	"      --collection-period-unit UNIT  nsec, usec, msec, sec, min or hour\n"
	"      --selected-regions           only from roctxProfilerResume() to ...Pause()\n"
	"  -T, --truncate-kernels           names without scope and arguments\n"
	"  -M, --mangled-kernels            names as the runtime has them\n"
	"      --kernel-rename              name each launch after the range around it\n"
	"      --preload LIBRARY...         add to the program's LD_PRELOAD\n"
	"      --log-level LEVEL            fatal, error, warning (the default), info,\n"
	"                                   trace, env or config\n"
	"  -L, --list-avail                 the counters\n"
	"  -v, --version\n\n"
	"A switch can have a value, as in --kernel-trace false. FOLDER and NAME can have\n"
	"{hostname}, {pid}, {rank}, {size}, {job}, {nid}, {tag}, {launch_time} and\n"
	"rocprofv3's other keys, also written as %pid%, and $ENV{NAME}.\n"
	"No file is ever replaced. The exit status is as for 'perfloom stat'.\n";

/* A setting's long option is this plus its index in pl_rocprof_settings. */
#define FIRST_SETTING PL_FIRST_OWN_OPTION

struct rocprof_options {
	char **argv;
	int separator; /* The index of "--" in argv, or 0. */
	const char *input_path;
	bool version;
	struct pl_rocprof_job command_line;
	struct pl_rocprof_input input;
	pl_rocprof_passes passes;
};

static void free_rocprof_options(struct rocprof_options *options)
{
	pl_rocprof_passes_free(&options->passes);
	pl_rocprof_input_free(&options->input);
	pl_rocprof_job_free(&options->command_line);
}

/* Gives what may be a further value of an option. Only a later "--" tells it from the program. */
static const char *next_word(const struct rocprof_options *options)
{
	return optind < options->separator && options->argv[optind][0] != '-' ?
		       options->argv[optind] :
		       NULL;
}

/*
 * Any other word after a switch is the program, and a later "--" one of its arguments. With no
 * "--", true and false are programs only as the last word, since neither has a use for arguments.
 */
static bool has_truth_next(const struct rocprof_options *options)
{
	const char *word = options->argv[optind];

	if (next_word(options))
		return pl_rocprof_truth(word) >= 0;
	return word && options->argv[optind + 1] &&
	       (strcasecmp(word, "true") == 0 || strcasecmp(word, "false") == 0);
}

static int take_setting(struct rocprof_options *options, const struct pl_rocprof_setting *setting,
			const char *value)
{
	const char *word;
	char label[48];

	snprintf(label, sizeof(label), "--%s", setting->name);
	if (!value && has_truth_next(options))
		value = options->argv[optind++];
	PL_TRY(pl_rocprof_set(&options->command_line, setting, label, value ?: "true"));
	for (; setting->arity == PL_TAKES_LIST && (word = next_word(options)); optind++)
		PL_TRY(pl_rocprof_set(&options->command_line, setting, label, word));
	return 0;
}

static int take_option(int option, const char *value, void *data)
{
	struct rocprof_options *options = data;

	for (size_t i = 0; i < pl_rocprof_nr_settings; i++)
		if (option == FIRST_SETTING + (int)i || option == pl_rocprof_settings[i].letter)
			return take_setting(options, &pl_rocprof_settings[i], value);
	if (option == 'v')
		options->version = true;
	else if (options->input_path)
		return pl_fail(EINVAL, "-i can be given only once");
	else
		options->input_path = value;
	return 0;
}

static int take_options(int argc, char **argv, struct rocprof_options *options)
{
	static const struct option others[] = {
		{ "input", required_argument, NULL, 'i' },
		{ "version", no_argument, NULL, 'v' },
		PL_HELP_OPTION,
		{ 0 },
	};
	struct option known[pl_rocprof_nr_settings + ARRAY_SIZE(others)];
	char letters[128] = "+:i:vh";

	for (size_t i = 0, end = strlen(letters); i < pl_rocprof_nr_settings; i++) {
		const struct pl_rocprof_setting *setting = &pl_rocprof_settings[i];
		bool is_switch = setting->arity == PL_TAKES_SWITCH;

		known[i] = (struct option){ setting->name,
					    is_switch ? optional_argument : required_argument, NULL,
					    FIRST_SETTING + (int)i };
		if (setting->letter)
			letters[end++] = setting->letter;
		if (setting->letter && !is_switch)
			letters[end++] = ':';
	}
	memcpy(known + pl_rocprof_nr_settings, others, sizeof(others));
	for (int i = 1; i < argc && !options->separator; i++)
		if (strcmp(argv[i], "--") == 0)
			options->separator = i;
	return pl_take_options(argc, argv, letters, known, take_option, options);
}

static int read_input(const char *path, struct pl_rocprof_input *input)
{
	pl_autofree char *bytes = malloc(PL_ROCPROF_LARGEST_INPUT + 1);
	pl_autofclose FILE *file = bytes ? fopen(path, "re") : NULL;
	size_t size = file ? fread(bytes, 1, PL_ROCPROF_LARGEST_INPUT + 1, file) : 0;

	if (!file || ferror(file))
		return pl_fail_errno("cannot read '%s'", path);
	return pl_rocprof_parse_input(path, bytes, size, input);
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
	bool list = false;

	PL_TRY(take_options(argc, argv, &options));
	if (options.version) {
		printf("perfloom %s\n", perfloom_version());
		return 0;
	}
	if (options.input_path)
		PL_TRY(read_input(options.input_path, &options.input));
	PL_TRY(pl_rocprof_plan(&options.command_line, &options.input, &options.passes));
	pl_vec_for_each(pass, &options.passes)
		list |= pass->list;
	if (list) {
		list_counters();
		PL_TRY(pl_flush_file(stdout, "the output"));
	}
	if (argv[optind])
		return pl_rocprof_run(argv + optind, &options.passes, status);
	return list ? 0 :
		      pl_fail(EINVAL,
			      "nothing to run; try 'perfloom rocprof --kernel-trace -- PROGRAM'");
}

const struct pl_command pl_rocprof_command = {
	"rocprof", "trace GPU kernels with rocprofv3's options, into its CSV files",
	help,	   PL_EXIT_FAILURE,
	run,
};

/* What the commands share. */
#pragma once

#include <getopt.h>

#include "counters/tasks.h"
#include "views/annotate/annotate.h"
#include "views/view.h"

/* The failure status of commands that run no program. 1 is kept for diff's regression. */
#define PL_EXIT_TROUBLE 2

struct pl_command {
	const char *name;
	const char *summary;
	const char *help;
	int failure_status;
	/* argv[0] is the command's name. A `*status` other than 0 becomes the exit status. */
	int (*run)(int argc, char **argv, int *status);
};

extern const struct pl_command pl_stat_command, pl_record_command, pl_report_command,
	pl_annotate_command, pl_export_command, pl_diff_command, pl_stacks_command, pl_top_command,
	pl_rocprof_command, pl_list_command, pl_doctor_command;

/* A command passes this on like an error, and main() then prints its help. No errno is as low. */
#define PL_WANTS_HELP (-4096)

/* Takes one option, and gives 0 or an error. */
typedef int pl_option_taker(int option, const char *value, void *data);

/*
 * Takes the options in turn, and leaves optind at the first operand. `letters` is as for getopt(),
 * and starts with "+:", "-:" or ":". The option 'h' gives PL_WANTS_HELP.
 */
int pl_take_options(int argc, char **argv, const char *letters, const struct option *options,
		    pl_option_taker *take, void *data);

int pl_parse_number(const char *option, const char *text, uint64_t most, uint64_t *number);

/* How a report is to look. */
struct pl_report_options {
	struct pl_query query;
	struct pl_outlet outlet;
	struct pl_window window;
	const char *event; /* what --event has named, or NULL */
};

enum {
	PL_OPTION_BY = 256,
	PL_OPTION_FORMAT,
	PL_OPTION_LIMIT,
	PL_OPTION_PER,
	PL_OPTION_PID,
	PL_OPTION_TID,
	PL_OPTION_REGION,
	PL_OPTION_FROM,
	PL_OPTION_TO,
	PL_OPTION_CALLERS,
	PL_OPTION_CALLEES,
	PL_OPTION_TIME,
	PL_OPTION_INTERPRETER,
	PL_OPTION_SORT,
	PL_OPTION_STACK_EVENT,
	PL_FIRST_OWN_OPTION
};

/* clang-format off */
#define PL_HELP_OPTION { "help", no_argument, NULL, 'h' }
#define PL_FORMAT_OPTION { "format", required_argument, NULL, PL_OPTION_FORMAT }
#define PL_INTERPRETER_OPTION { "interpreter", no_argument, NULL, PL_OPTION_INTERPRETER }
#define PL_STACK_OPTIONS { "time", required_argument, NULL, PL_OPTION_TIME }, PL_INTERPRETER_OPTION
#define PL_EVENT_OPTION { "event", required_argument, NULL, PL_OPTION_STACK_EVENT }
#define PL_REPORT_OPTIONS                                      \
	{ "by", required_argument, NULL, PL_OPTION_BY },       \
	{ "limit", required_argument, NULL, PL_OPTION_LIMIT }, \
	{ "per", required_argument, NULL, PL_OPTION_PER },     \
	{ "sort", required_argument, NULL, PL_OPTION_SORT },   \
	PL_FORMAT_OPTION

#define PL_INTERPRETER_HELP \
	"      --interpreter    show CPython's own functions between the Python ones\n"

#define PL_EVENT_HELP \
	"      --event NAME     stacks by this one of the events of 'record --exact'\n"

#define PL_STACK_HELP                                                                   \
	"      --time KIND      stacks by cpu time (the default), wait, wall or gpu time\n" \
	PL_INTERPRETER_HELP

#define PL_REPORT_HELP                                                                \
	"      --by VIEW        one table: event, process, thread, region, span,\n"   \
	"                       metric, kernel, dispatch, copy, device, idle,\n" \
	"                       function, line, module or activity\n" \
	"      --per OWNER      regions or the views of stacks, summed for\n"      \
	"                       the run (the default), or each rank, process or thread\n" \
	"      --format FORMAT  table (the default), csv or json\n"                   \
	"      --sort COLUMN    in its order; +COLUMN rises, and -COLUMN falls\n"     \
	"      --limit N        only the N busiest rows, or with --sort the first\n"

#define PL_FILTER_OPTIONS                                  \
	{ "pid", required_argument, NULL, PL_OPTION_PID }, \
	{ "tid", required_argument, NULL, PL_OPTION_TID }, \
	{ "region", required_argument, NULL, PL_OPTION_REGION }

#define PL_FILTER_HELP                                                 \
	"      --pid PID        only the samples of this process,\n"   \
	"      --tid TID        of this thread,\n"                     \
	"      --region NAME    or inside this region\n"

#define PL_WINDOW_OPTIONS                                    \
	{ "from", required_argument, NULL, PL_OPTION_FROM }, \
	{ "to", required_argument, NULL, PL_OPTION_TO }

#define PL_WINDOW_HELP                                                               \
	"      --from TIME      only what ran from this time after the start,\n"     \
	"      --to TIME        and before this one; in seconds, or as in 250ms, 1h30m\n"
/* clang-format on */

/* Gives an outlet for people, in colour if the file is a terminal. */
struct pl_outlet pl_outlet_to(FILE *file);

/* `data` is a struct pl_report_options. */
pl_option_taker pl_take_report_option;

/* These refuse options that do not go together. The second needs a view. */
int pl_check_report_options(const struct pl_report_options *options);
int pl_check_query(const struct pl_query *query);

/* Lets the event of --event, if that is given, weigh the profile's stacks. */
int pl_apply_event_option(const struct pl_report_options *options, struct pl_profile *profile);

/* Takes seconds, or a sum of numbers with units. */
int pl_parse_time(const char *option, const char *text, uint64_t *ns);

/* Adds the processes of -p. Blanks separate too, so that the output of pgrep and pidof will do. */
int pl_parse_pids(const char *text, pl_tid_list *pids);

/* Takes the value of --source. */
int pl_add_source_folder(pl_source_folders *folders, const char *path);

/* Gives the index of the choice, or an error. `name_at` gives NULL past the last. */
int pl_choose(const char *option, const char *typed, const char *(*name_at)(int));

/* Fills in %r, %h and %p, and adds the rank to a name that ranks would share. Free the result. */
char *pl_output_path(const char *pattern);

/*
 * Opens a command's profiles and folders as one profile. With none, it opens the default.
 * Close the profile also after a failure.
 */
int pl_open_operands(char *const *paths, int count, struct pl_window window,
		     struct pl_profile **profile);

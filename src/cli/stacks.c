#include "views/stacks/stacks.h"

#include "base/error.h"
#include "cli/cli.h"

static const char help[] =
	"Usage: perfloom stacks PID [OPTION]...\n"
	"Shows every thread of a process and of its descendants: its stack, what it waits\n"
	"for, its rank and its open regions. Equal stacks are shown once. It stops nothing,\n"
	"and works on any process of yours.\n\n"
	"      --format FORMAT  text (the default) or json\n" PL_INTERPRETER_HELP;

static const char *format_name(int index)
{
	static const char *const names[] = { "text", "json", NULL };

	return names[index];
}

struct request {
	bool wants_json, shows_interpreter;
};

static int take_option(int option, const char *value, void *data)
{
	struct request *request = data;

	request->shows_interpreter |= option == PL_OPTION_INTERPRETER;
	/* As in the other commands, -p may stand before the id. */
	if (option != PL_OPTION_FORMAT)
		return 0;

	int index = pl_choose("--format", value, format_name);

	PL_TRY(index);
	request->wants_json = index;
	return 0;
}

/* The groups name each thread's regions. This adds how long each has been open. */
static int put_open_regions(const struct pl_census *census)
{
	pid_t last = 0;

	pl_vec_for_each(thread, &census->threads) {
		if (!thread->regions.count || thread->pid == last)
			continue;
		fputs(last ? "" : "\n", stdout);
		last = thread->pid;
		PL_TRY(pl_flush_file(stdout, "the stacks"));
		PL_TRY(pl_print_live_regions(thread->pid, STDOUT_FILENO));
	}
	return 0;
}

static int run(int argc, char **argv, int *status)
{
	static const struct option known[] = {
		PL_FORMAT_OPTION, PL_INTERPRETER_OPTION, PL_HELP_OPTION, { 0 }
	};
	pl_cleanup(pl_census_free) struct pl_census census = { 0 };
	pl_cleanup(pl_stack_groups_free) pl_stack_groups groups = { 0 };
	struct pl_outlet outlet = pl_outlet_to(stdout);
	struct request request = { 0 };
	uint64_t pid;

	PL_TRY(pl_take_options(argc, argv, ":hp", known, take_option, &request));
	if (argc - optind != 1)
		return pl_fail(EINVAL, "stacks takes one process id");
	PL_TRY(pl_parse_number("stacks", argv[optind], PL_MAX_PID, &pid));
	PL_TRY(pl_take_census((pid_t)pid, &census));
	PL_TRY(pl_group_stacks(&census, request.shows_interpreter, &groups));
	if (request.wants_json)
		return pl_put_stacks_as_json(&census, &groups, &outlet);
	PL_TRY(pl_put_stacks_as_text(&census, &groups, &outlet));
	return put_open_regions(&census);
}

const struct pl_command pl_stacks_command = {
	"stacks", "show where each thread of a live or hung job is", help, PL_EXIT_TROUBLE, run,
};

#include "inspect/open_regions.h"

#include "base/error.h"
#include "base/usage.h"
#include "cli/cli.h"

static const char help[] =
	"Usage: perfloom stacks PID\n"
	"Shows the open regions of every thread of a process and of its descendants, and how\n"
	"long each has been open. It stops nothing, and needs no 'perfloom stat'.\n";

static int run(int argc, char **argv, int *status)
{
	static const struct option known[] = { PL_HELP_OPTION, { 0 } };
	uint64_t pid;

	PL_TRY(pl_take_options(argc, argv, ":h", known, NULL, NULL));
	if (argc - optind != 1)
		return pl_fail(EINVAL, "stacks takes one process id");
	PL_TRY(pl_parse_number("stacks", argv[optind], PL_MAX_PID, &pid));

	int count = pl_print_live_regions((pid_t)pid, STDOUT_FILENO);

	if (!count)
		printf("Neither process %d nor any descendant has marked a region.\n", (int)pid);
	return count < 0 ? count : 0;
}

const struct pl_command pl_stacks_command = {
	"stacks", "show the open regions of a live or hung process", help, PL_EXIT_TROUBLE, run,
};

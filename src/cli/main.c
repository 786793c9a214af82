#include <fcntl.h>
#include <locale.h>
#include <string.h>

#include "base/error.h"
#include "base/spelling.h"
#include "cli/cli.h"
#include "cli/perf_habits.h"
#include "collect/collect.h"
#include "views/human.h"

static const struct pl_command *const commands[] = {
	&pl_stat_command,    &pl_record_command, &pl_report_command, &pl_annotate_command,
	&pl_export_command,  &pl_diff_command,	 &pl_stacks_command, &pl_top_command,
	&pl_rocprof_command, &pl_list_command,	 &pl_doctor_command,
};

static void print_usage(FILE *out)
{
	fputs("Usage: perfloom COMMAND [OPTION]...\n"
	      "Counts and profiles every thread and process of a program.\n\n",
	      out);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		fprintf(out, "  %-9s %s\n", commands[i]->name, commands[i]->summary);
	fputs("\nStart with:  perfloom stat -- PROGRAM [ARGUMENT]...\n"
	      "'perfloom COMMAND --help' has the options of each.\n",
	      out);
}

static int complain(int status)
{
	struct pl_outlet outlet = { .file = stderr };

	fputs("perfloom: ", stderr);
	pl_put_printable(&outlet, perfloom_last_error(), SIZE_MAX);
	fputc('\n', stderr);
	return status;
}

static const struct pl_command *find_command(const char *name)
{
	struct pl_suggestion suggestion = { .typed = name };

	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		if (pl_same_name(name, commands[i]->name))
			return commands[i];
		pl_suggestion_offer(&suggestion, commands[i]->name);
	}
	if (pl_refuse_perf_habit("", name) != 0)
		return NULL;
	if (suggestion.best)
		pl_set_error("unknown command '%s'; did you mean '%s'?", name, suggestion.best);
	else
		pl_set_error("unknown command '%s'; see 'perfloom --help'", name);
	return NULL;
}

/*
 * Fills any of descriptors 0 to 2 that is closed, so that no file of ours takes its place. They
 * close on exec, so the measured program finds them closed again.
 */
static void reserve_standard_descriptors(void)
{
	int fd;

	do
		fd = open("/", O_PATH | O_CLOEXEC);
	while (fd >= 0 && fd <= STDERR_FILENO);
	pl_close_at_exit(&fd);
}

static void die_of_interrupt(void)
{
	sigset_t interrupt;

	fflush(stderr);
	sigemptyset(&interrupt);
	sigaddset(&interrupt, SIGINT);
	signal(SIGINT, SIG_DFL);
	raise(SIGINT);
	sigprocmask(SIG_UNBLOCK, &interrupt, NULL);
}

static int run_command(const struct pl_command *command, int argc, char **argv, bool wants_help)
{
	int status = 0;

	argv[0] = (char *)command->name; /* It may have been typed in another case. */

	int err = wants_help ? PL_WANTS_HELP : command->run(argc, argv, &status);

	if (err == PL_WANTS_HELP)
		fputs(command->help, stdout);
	if (err >= 0 || err == PL_WANTS_HELP)
		err = pl_flush_file(stdout, "the output");
	if (!err && status == PL_EXIT_INTERRUPTED)
		die_of_interrupt();
	return err < 0 ? complain(status ? status : command->failure_status) : status;
}

int main(int argc, char **argv)
{
	static char buffer[BUFSIZ];

	reserve_standard_descriptors();
	/* Whatever the user's locale, text is UTF-8 and numbers have the same format. */
	setlocale(LC_CTYPE, "C.UTF-8");
	/* Buffer stderr, so that a summary does not mix with the output of other processes. */
	setvbuf(stderr, buffer, _IOFBF, sizeof(buffer));

	if (argc < 2) {
		print_usage(stderr);
		return PL_EXIT_TROUBLE;
	}
	if (strcmp(argv[1], "--version") == 0 || strcmp(argv[1], "version") == 0) {
		printf("perfloom %s\n", perfloom_version());
		return 0;
	}

	bool wants_help = strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0 ||
			  strcmp(argv[1], "help") == 0;

	if (wants_help && argc == 2) {
		print_usage(stdout);
		return 0;
	}

	const struct pl_command *command = find_command(argv[wants_help ? 2 : 1]);

	return command ? run_command(command, argc - 1, argv + 1, wants_help) :
			 complain(PL_EXIT_TROUBLE);
}

/* Running the program once for each pass. */
#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>

#include "base/error.h"
#include "base/memstream.h"
#include "cli/rocprof/rocprof.h"
#include "collect/collect.h"
#include "collect/relay.h"
#include "collect/spawn.h"
#include "export/rocprof/files.h"
#include "views/human.h"

#define MOST_MARKER_RANGES 1000000

static int check_place(const struct pl_rocprof_place *place)
{
	pl_autofree char *prefix = NULL;
	pl_autofree char *summary = NULL;
	pl_autofree char *both = NULL;

	PL_TRY(pl_rocprof_prefix(place, (uint64_t)getpid(), &prefix));
	PL_TRY(pl_rocprof_summary_name(place, (uint64_t)getpid(), &summary));
	if (asprintf(&both, "%s%s%s", prefix, summary ? "_" : "", summary ?: "") >= 0)
		return pl_rocprof_check_prefix(both);
	both = NULL;
	return pl_fail_memory();
}

static void tell_messages(const struct pl_rocprof_pass *pass)
{
	const struct pl_outlet outlet = { .file = stderr };

	pl_vec_for_each(message, &pass->messages) {
		fputs("perfloom: ", stderr);
		pl_put_printable(&outlet, *message, SIZE_MAX);
		fputc('\n', stderr);
	}
	fflush(stderr);
}

static void echo(char *const *command)
{
	fputs("command:", stdout);
	for (; *command; command++)
		printf(" %s", *command);
	putchar('\n');
}

/* The program inherits the variable, and no later pass runs in this process. */
static int preload(const pl_strings *libraries)
{
	for (size_t i = libraries->count; i--;) {
		const char *others = getenv("LD_PRELOAD");
		char *all;

		if (asprintf(&all, "%s%s%s", libraries->items[i], others ? ":" : "", others ?: "") <
		    0)
			return pl_fail_memory();

		int failed = setenv("LD_PRELOAD", all, true);

		free(all);
		if (failed)
			return pl_fail_memory();
	}
	return 0;
}

static int run_pass(char *const *command, const struct pl_rocprof_pass *pass, int *status)
{
	const struct pl_collect_options options = {
		.command = command,
		.pmc = pass->counters,
		.gpu_capture =
			pass->selected_regions ? PL_GPU_CAPTURE_STARTED : PL_GPU_CAPTURE_UNPAUSED,
		.timeline = pass->request.wanted[PL_ROCPROF_MARKERS] ? MOST_MARKER_RANGES : 0,
		.rocm = true,
	};
	pl_autoprofile struct pl_profile *profile = NULL;
	pl_autofclose FILE *own_stdout = NULL;

	tell_messages(pass);
	if (pass->echo) {
		echo(command);
		return 0;
	}
	/* pl_collect() closes stdout. */
	if (pass->summary_to_stdout) {
		own_stdout = fdopen(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0), "w");
		if (!own_stdout)
			return pl_fail_errno("cannot write the summary to stdout");
	}
	PL_TRY(preload(&pass->preload));
	PL_TRY(pl_collect(&options, &profile, status));

	int err = pl_rocprof_write(profile, &pass->request, own_stdout ?: stderr, stderr);

	if (!err && own_stdout)
		err = pl_flush_file(own_stdout, "the summary");
	if (err)
		*status = PL_EXIT_FAILURE;
	return err;
}

/* Gives the child's status. */
static int wait_relaying(struct pl_relay *relay, pid_t child)
{
	int how = 0;

	do {
		poll(&(struct pollfd){ .fd = relay->signal_fd, .events = POLLIN }, 1, -1);
		pl_relay_signals(relay, child);
	} while (waitpid(child, &how, WNOHANG) == 0);
	return pl_relay_status(relay, how);
}

/*
 * Each pass but the last runs in a child, since pl_collect() blocks signals and closes stdio for
 * good. This gives 0 in the child. In the parent it gives the child's pid, once that has ended.
 */
static pid_t fork_and_wait(int *status, bool *stop)
{
	pl_cleanup(pl_relay_free) struct pl_relay relay;
	struct pl_spawner spawner;

	pl_spawner_init(&spawner);
	PL_TRY(pl_relay_init(&relay, true));
	sigpending(&relay.early);

	pid_t child = fork();

	if (child < 0)
		return pl_fail_errno("cannot start a pass");
	if (child)
		*status = wait_relaying(&relay, child);
	*stop = relay.asked_to_end;
	pl_relay_free(&relay);
	if (!*stop && !*status)
		pl_spawner_undo(&spawner);
	return child;
}

int pl_rocprof_run(char *const *command, pl_rocprof_passes *passes, int *status)
{
	const struct pl_rocprof_origin origin = pl_rocprof_origin_of(command);
	off_t input_start = lseek(STDIN_FILENO, 0, SEEK_CUR);

	pl_vec_for_each(pass, passes) {
		pass->request.place.origin = origin;
		if (!pass->echo)
			PL_TRY(check_place(&pass->request.place));
	}
	for (size_t pass = 1;; pass++) {
		bool stop = false;
		pid_t child = pass < passes->count ? fork_and_wait(status, &stop) : 0;

		if (child < 0)
			return child;
		if (child == 0)
			return run_pass(command, &passes->items[pass - 1], status);
		if (stop || *status) {
			fprintf(stderr, "perfloom: stopped after pass %zu of %zu\n", pass,
				passes->count);
			return 0;
		}
		/* Each pass has to do the same work. A pipe cannot be read again. */
		if (input_start >= 0)
			lseek(STDIN_FILENO, input_start, SEEK_SET);
	}
}

/* Running the program once for each set of counters. */
#include <poll.h>
#include <sys/wait.h>

#include "base/error.h"
#include "cli/rocprof.h"
#include "collect/collect.h"
#include "collect/relay.h"
#include "collect/spawn.h"
#include "export/rocprof_files.h"

#define MOST_MARKER_RANGES 1000000

static int check_place(const struct pl_rocprof_place *place)
{
	pl_autofree char *prefix = NULL;

	PL_TRY(pl_rocprof_prefix(place, (uint64_t)getpid(), &prefix));
	return pl_rocprof_check_prefix(prefix);
}

static int run_pass(char *const *command, const pl_pmc_list *counters,
		    struct pl_rocprof_request *request, int *status)
{
	const struct pl_collect_options options = {
		.command = command,
		.pmc = *counters,
		.timeline = request->wanted[PL_ROCPROF_MARKERS] ? MOST_MARKER_RANGES : 0,
		.rocm = true,
	};
	pl_autoprofile struct pl_profile *profile = NULL;

	PL_TRY(pl_collect(&options, &profile, status));
	request->counters = counters->items;
	request->nr_counters = counters->count;

	int err = pl_rocprof_write(profile, request, stderr);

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

int pl_rocprof_run(char *const *command, const pl_rocprof_passes *passes, bool numbered,
		   struct pl_rocprof_request *request, int *status)
{
	off_t input_start = lseek(STDIN_FILENO, 0, SEEK_CUR);

	for (size_t pass = 1; pass <= passes->count; pass++) {
		request->place.pass = numbered ? pass : 0;
		PL_TRY(check_place(&request->place));
	}
	for (size_t pass = 1;; pass++) {
		bool stop = false;
		pid_t child = pass < passes->count ? fork_and_wait(status, &stop) : 0;

		if (child < 0)
			return child;
		if (child == 0) {
			request->place.pass = numbered ? pass : 0;
			return run_pass(command, &passes->items[pass - 1], request, status);
		}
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

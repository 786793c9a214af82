/* The sentry: see protocol.h. */
#include <poll.h>
#include <signal.h>

#include "base/usage.h"
#include "sentry/protocol.h"

#define WATCH_MS 20

static bool report_signals(void)
{
	struct pl_seen_signal seen;
	sigset_t all;

	sigfillset(&all);
	do {
		siginfo_t info = { 0 };

		sigtimedwait(&all, &info, &(struct timespec){ 0 });
		seen = (struct pl_seen_signal){ info.si_signo, info.si_pid };
		if (write(STDIN_FILENO, &seen, sizeof(seen)) != sizeof(seen))
			return false;
	} while (seen.number);
	return true;
}

static void wake_parent_with(pid_t stopped)
{
	struct pl_task_status status;
	pid_t parent = getppid();

	while (poll(&(struct pollfd){ STDIN_FILENO, POLLIN }, 1, WATCH_MS) == 0)
		if (pl_proc_process(stopped, &status) != 0 || !status.stopped)
			kill(parent, SIGCONT);
}

int main(void)
{
	pid_t request;

	while (read(STDIN_FILENO, &request, sizeof(request)) == sizeof(request)) {
		if (request > 0)
			wake_parent_with(request);
		else if (request == PL_SENTRY_REPORT && !report_signals())
			return 1;
	}
	return 0;
}

#include "collect/relay.h"

#include <spawn.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/error.h"
#include "collect/collect.h"
#include "sentry/protocol.h"

/* A scheduler signals the processes of a job one by one, and may reach the sentry after us. */
#define GRACE_NS (10 * NS_PER_MS)
#define SENTRY_PATIENCE_S 2
#define MOST_AT_ONCE 256

/* The signals that are dealt with together, in the order of their arrival. */
struct batch {
	size_t count;
	struct arrival {
		siginfo_t info;
		bool to_group;
		bool from_child; /* It is not passed on, but the sentry has to be rid of it. */
	} items[MOST_AT_ONCE];
};

/* What the sentry has reported, and is yet to be matched with our own signals. */
struct heard {
	size_t count;
	struct pl_seen_signal items[MOST_AT_ONCE];
};

static void spawn_sentry(struct pl_relay *relay, const char *path, int its_fd)
{
	posix_spawn_file_actions_t actions;

	posix_spawn_file_actions_init(&actions);
	if (posix_spawn_file_actions_adddup2(&actions, its_fd, STDIN_FILENO) ||
	    posix_spawn_file_actions_addclose(&actions, STDOUT_FILENO) ||
	    posix_spawn_file_actions_addclose(&actions, STDERR_FILENO) ||
	    posix_spawn(&relay->sentry, path, &actions, NULL, (char *[]){ PL_SENTRY_NAME, NULL },
			(char *[]){ NULL }))
		relay->sentry = 0;
	posix_spawn_file_actions_destroy(&actions);
}

/* It inherits our mask of signals. Without it, a signal counts as sent to us alone. */
static void start_sentry(struct pl_relay *relay)
{
	pl_autofree char *path = pl_installed_path(PL_SENTRY_NAME);
	int ends[2];

	if (!path || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
		return;
	relay->sentry_fd = ends[0];
	setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){ SENTRY_PATIENCE_S },
		   sizeof(struct timeval));
	spawn_sentry(relay, path, ends[1]);
	close(ends[1]);
}

int pl_relay_init(struct pl_relay *relay, bool has_child)
{
	static const int faults[] = { SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGSYS };
	static const int stops[] = { SIGTSTP, SIGTTIN, SIGTTOU };
	sigset_t blocked;

	*relay = (struct pl_relay){ -1, -1 };
	sigfillset(&blocked);
	for (size_t i = 0; i < ARRAY_SIZE(faults); i++)
		sigdelset(&blocked, faults[i]);
	/* With a child, it is for the child to decide whether Ctrl-Z stops the job. */
	for (size_t i = 0; !has_child && i < ARRAY_SIZE(stops); i++)
		sigdelset(&blocked, stops[i]);
	sigprocmask(SIG_BLOCK, &blocked, NULL);
	relay->signal_fd = signalfd(-1, &blocked, SFD_CLOEXEC | SFD_NONBLOCK);
	if (relay->signal_fd < 0)
		return pl_fail_errno("cannot receive signals");
	if (has_child)
		start_sentry(relay);
	return 0;
}

void pl_relay_free(struct pl_relay *relay)
{
	pl_close_at_exit(&relay->signal_fd);
	pl_close_at_exit(&relay->sentry_fd);
	/* In a forked copy of the collector, the sentry is another's child. */
	if (relay->sentry && waitpid(relay->sentry, NULL, WNOHANG) == 0) {
		kill(relay->sentry, SIGKILL);
		waitpid(relay->sentry, NULL, 0);
	}
	*relay = (struct pl_relay){ -1, -1 };
}

static bool ask_sentry(const struct pl_relay *relay, pid_t request)
{
	return send(relay->sentry_fd, &request, sizeof(request), MSG_NOSIGNAL) == sizeof(request);
}

static bool asks_to_end(int signal)
{
	struct sigaction action;

	/* nohup(1) ignores SIGHUP, but a blocked signal arrives all the same. */
	if (signal == SIGHUP)
		return sigaction(signal, NULL, &action) == 0 && action.sa_handler != SIG_IGN;
	return signal == SIGINT || signal == SIGTERM || signal == SIGQUIT;
}

static bool is_stop(int signal)
{
	return signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU;
}

/* Whether a signal tells of the collector's own affairs. */
static bool is_ours(const struct pl_relay *relay, const siginfo_t *info)
{
	pid_t sender = info->si_pid;

	if (info->si_code == SI_KERNEL)
		return info->si_signo == SIGXCPU;
	return info->si_signo == SIGCHLD || sender == getpid() ||
	       (sender && sender == relay->sentry);
}

/*
 * As in the kernel, a standard signal merges with its like, and a stop and SIGCONT undo each other.
 */
static void add_to_batch(struct batch *batch, const siginfo_t *info, bool from_child)
{
	int signal = info->si_signo;
	size_t kept = 0;

	for (size_t i = 0; i < batch->count; i++) {
		int earlier = batch->items[i].info.si_signo;

		if (from_child != batch->items[i].from_child ||
		    (!(earlier == signal && signal < SIGRTMIN) &&
		     !(earlier == SIGCONT && is_stop(signal)) &&
		     !(is_stop(earlier) && signal == SIGCONT)))
			batch->items[kept++] = batch->items[i];
	}
	batch->items[kept] = (struct arrival){ *info, .from_child = from_child };
	batch->count = kept + 1;
}

static bool mark_if_seen(struct batch *batch, struct pl_seen_signal seen)
{
	for (struct arrival *at = batch->items; at < batch->items + batch->count; at++) {
		if (!at->to_group && at->info.si_signo == seen.number &&
		    at->info.si_pid == seen.sender) {
			at->to_group = true;
			return true;
		}
	}
	return false;
}

/* Gives the signal that has stopped a child since the last call, or 0. */
static int take_stop(pid_t child)
{
	siginfo_t state = { 0 };

	waitid(P_PID, (id_t)child, &state, WSTOPPED | WNOHANG);
	return state.si_pid && state.si_code == CLD_STOPPED ? state.si_status : 0;
}

/* Adds to `heard` what the sentry has seen. One that does not answer is given up. */
static void hear_sentry(struct pl_relay *relay, struct heard *heard)
{
	/* SIGSTOP for the group, and then SIGCONT for us alone, leaves the sentry stopped. */
	if (relay->sentry && take_stop(relay->sentry))
		kill(relay->sentry, SIGCONT);
	for (bool asked = ask_sentry(relay, PL_SENTRY_REPORT); asked;) {
		struct pl_seen_signal next;
		ssize_t size = recv(relay->sentry_fd, &next, sizeof(next), 0);

		if (size < 0 && errno == EINTR)
			continue;
		if (size != sizeof(next))
			break;
		if (!next.number)
			return;
		if (heard->count < MOST_AT_ONCE)
			heard->items[heard->count++] = next;
	}
	pl_close_at_exit(&relay->sentry_fd);
	relay->sentry_fd = -1;
}

/* Real-time signals queue, SIGCHLD is not passed on, and at SIGCONT the sentry may be stopping. */
static bool needs_sentry(const sigset_t *pending)
{
	for (int signal = 1; signal < SIGRTMIN; signal++)
		if (signal != SIGCHLD && signal != SIGCONT && sigismember(pending, signal) == 1)
			return true;
	return false;
}

/*
 * The kernel drops a standard signal while its like is pending. So the sentry takes its copy of
 * each before we take ours: otherwise it could miss a second one to the group that we get.
 */
static void take_pending(struct pl_relay *relay, pid_t child, struct batch *batch,
			 struct heard *heard)
{
	sigset_t pending;
	siginfo_t info;

	sigpending(&pending);
	if (child && needs_sentry(&pending))
		hear_sentry(relay, heard);
	while (batch->count < MOST_AT_ONCE &&
	       sigtimedwait(&pending, &info, &(struct timespec){ 0 }) > 0) {
		if (info.si_signo < SIGRTMIN)
			sigdelset(&pending, info.si_signo);
		if (!relay->asked_to_end && asks_to_end(info.si_signo))
			relay->asked_to_end = info.si_signo;
		if (child && !is_ours(relay, &info))
			add_to_batch(batch, &info, info.si_pid == child);
	}
}

/*
 * Finds out which signals of a batch went to the whole group. Signals that have come while the
 * sentry answered go to `later`, and what it reports of them after that stays in `heard`.
 */
static void sort_out(struct pl_relay *relay, pid_t child, struct batch *batch, struct batch *later,
		     struct heard *heard)
{
	struct timespec grace = pl_ns_timespec(GRACE_NS);

	nanosleep(&grace, NULL);
	take_pending(relay, child, batch, heard);
	hear_sentry(relay, heard);

	size_t count = heard->count;

	take_pending(relay, child, later, heard);
	for (size_t i = 0; i < count; i++)
		if (!mark_if_seen(batch, heard->items[i]))
			mark_if_seen(later, heard->items[i]);
	heard->count -= count;
	memmove(heard->items, heard->items + count, heard->count * sizeof(*heard->items));
}

static void pass_on(struct pl_relay *relay, pid_t child, const struct arrival *arrival)
{
	const siginfo_t *info = &arrival->info;
	int signal = info->si_signo;
	bool is_early = sigismember(&relay->early, signal);
	/* Of the kernel's signals, only an alarm and a terminal's hangup go to one process. */
	bool to_group = arrival->to_group || (info->si_code == SI_KERNEL && signal != SIGALRM &&
					      signal != SIGHUP && signal != SIGCONT);

	sigdelset(&relay->early, signal);
	relay->interrupted |= to_group && signal == SIGINT;
	if (to_group && !is_early) {
		/*
		 * Alone, the child would lead this group, and could not have left it for its own.
		 */
		if (getpgrp() == getpid() && getpgid(child) == child)
			kill(-child, signal);
	} else if (info->si_code == SI_QUEUE) {
		sigqueue(child, signal, info->si_value);
	} else {
		kill(child, signal);
	}
}

bool pl_relay_wants_end(struct pl_relay *relay)
{
	sigset_t pending;

	sigpending(&pending);
	for (int signal = 1; !relay->asked_to_end && signal < SIGRTMIN; signal++)
		if (sigismember(&pending, signal) == 1 && asks_to_end(signal))
			relay->asked_to_end = signal;
	return relay->asked_to_end;
}

bool pl_relay_has_stopped(pid_t child)
{
	siginfo_t state = { 0 };

	waitid(P_PID, (id_t)child, &state, WSTOPPED | WNOHANG | WNOWAIT);
	return state.si_pid && state.si_code == CLD_STOPPED;
}

/* The shell learns of a stop only from us. The sentry wakes us if only the child is continued. */
void pl_relay_stop_with(const struct pl_relay *relay, pid_t child)
{
	int signal = take_stop(child);
	struct sigaction earlier;
	sigset_t stop, mask;

	if (!signal)
		return;
	if (relay->viewer)
		relay->viewer->pause(relay->viewer);
	ask_sentry(relay, child);
	sigemptyset(&stop);
	sigaddset(&stop, signal);
	sigaction(signal, &(struct sigaction){ .sa_handler = SIG_DFL }, &earlier);
	raise(signal);
	sigprocmask(SIG_UNBLOCK, &stop, &mask);
	sigprocmask(SIG_SETMASK, &mask, NULL);
	sigaction(signal, &earlier, NULL);
	ask_sentry(relay, PL_SENTRY_REST);
}

/* A child that signals all the time must not keep the collector from its work. */
static bool has_foreign(const struct batch *batch)
{
	for (size_t i = 0; i < batch->count; i++)
		if (!batch->items[i].from_child)
			return true;
	return false;
}

void pl_relay_signals(struct pl_relay *relay, pid_t child)
{
	static struct batch batch, later;
	static struct heard heard;

	take_pending(relay, child, &batch, &heard);
	for (bool is_first = true; batch.count && (is_first || has_foreign(&batch));
	     is_first = false) {
		sort_out(relay, child, &batch, &later, &heard);
		for (size_t i = 0; i < batch.count; i++)
			if (!batch.items[i].from_child)
				pass_on(relay, child, &batch.items[i]);
		batch = later;
		later.count = 0;
	}
}

int pl_relay_status(const struct pl_relay *relay, int wait_status)
{
	if (!WIFSIGNALED(wait_status))
		return WEXITSTATUS(wait_status);
	return WTERMSIG(wait_status) == SIGINT && relay->interrupted ? PL_EXIT_INTERRUPTED :
								       128 + WTERMSIG(wait_status);
}

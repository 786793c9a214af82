/*
 * The collector stands between the program and whoever started it. The relay makes that invisible:
 * the program gets each signal once, and the collector stops and goes on when the program does.
 */
#pragma once

#include <signal.h>
#include <stdbool.h>

struct pl_relay {
	int signal_fd;
	int sentry_fd; /* -1 if there is no sentry; see sentry/protocol.h */
	pid_t sentry;
	struct pl_viewer *viewer; /* to be told of a stop, or NULL */
	sigset_t early;		  /* signals that came before the child was there to get them */
	int asked_to_end; /* the first signal that has asked for it, such as SIGTERM, or 0 */
	bool interrupted; /* The whole job has got SIGINT, as from Ctrl-C. */
};

/* Blocks the signals, which then make `signal_fd` readable. Free the relay in any case. */
int pl_relay_init(struct pl_relay *relay, bool has_child);
void pl_relay_free(struct pl_relay *relay);

/* Takes the pending signals, and passes on those that `child` has not got. It may be 0. */
void pl_relay_signals(struct pl_relay *relay, pid_t child);

/* With no child running: whether a signal has asked to end. Others wait for the next child. */
bool pl_relay_wants_end(struct pl_relay *relay);

bool pl_relay_has_stopped(pid_t child);

/* Stops the collector for as long as the child is stopped. */
void pl_relay_stop_with(const struct pl_relay *relay, pid_t child);

/* The status to exit with, for that which wait() has given for the child. */
int pl_relay_status(const struct pl_relay *relay, int wait_status);

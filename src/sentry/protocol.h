/*
 * The sentry is an idle process in the collector's process group, with all signals blocked. A
 * signal that reaches both was sent to the whole job, and so has reached the program too.
 *
 * Its stdin is a socket of packets. Each request is a pid_t, and it exits when the socket closes.
 */
#pragma once

#include <stdint.h>

#define PL_SENTRY_NAME "signal-sentry"

/* The answer is a packet for each pending signal, and then one whose number is 0. */
#define PL_SENTRY_REPORT 0

/*
 * A positive request is the pid of a stopped process. Whenever that is not stopped, the sentry
 * sends SIGCONT to its own parent, until this request comes.
 */
#define PL_SENTRY_REST (-1)

struct pl_seen_signal {
	int32_t number;
	int32_t sender;
};

/*
 * The door: how a process reaches the collector from inside a container, or with no environment.
 *
 * It is an abstract Unix socket. A caller sends its thread's id, and gets back the ids by which the
 * collector knows it, with a descriptor of the channel. The collector answers only its own user,
 * and only a process of its own job.
 *
 * An abstract socket belongs to one network namespace. The first caller in another one knocks: it
 * makes the socket there itself, and names its thread PL_KNOCK and the descriptor's number until
 * the collector has taken that descriptor over.
 */
#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include "base/util.h"

#define PL_KNOCK "\1door "

/*
 * A door's number is a slot, which no other collector on the machine has, and how many seccomp
 * filters the collector is under. A caller that is under more could be killed for making a socket.
 */
#define PL_NR_DOOR_SLOTS 512
#define PL_MOST_DOOR_FILTERS 3

static inline unsigned int pl_door_number(unsigned int slot, unsigned int nr_filters)
{
	return slot * (PL_MOST_DOOR_FILTERS + 1) +
	       (unsigned int)pl_min(nr_filters, PL_MOST_DOOR_FILTERS);
}

/*
 * The program's timer slack is the kernel's default plus the door's number, in nanoseconds. Of all
 * that a process inherits through any launcher, this is what it has the least use for.
 */
#define PL_DEFAULT_SLACK_NS 50000

static inline bool pl_slack_can_hold_door(long slack_ns)
{
	return slack_ns >= PL_DEFAULT_SLACK_NS &&
	       slack_ns < PL_DEFAULT_SLACK_NS + (long)pl_door_number(PL_NR_DOOR_SLOTS, 0);
}

/* A thread's ids in the collector's pid namespace. */
struct pl_ids {
	pid_t pid, tid, ppid;
};

/* What a caller knows of the door. */
struct pl_door {
	unsigned int number; /* 0 if there is none */
	uint64_t network;    /* the collector's namespace; 0 if that is unknown */
};

/* These are async-signal-safe, and give -errno with no message. */

/* Gives a socket that listens at the door. */
int pl_door_listen(unsigned int door);

bool pl_is_door(int fd, unsigned int door);

/* Room for one descriptor beside a message. */
union pl_door_control {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(sizeof(int))];
};

/* Gives a descriptor of the channel, for the caller to close. */
int pl_door_ask(const struct pl_door *door, struct pl_ids *ids);

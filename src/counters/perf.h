/* Opening perf events, and saying why one does not open. */
#pragma once

#include <sys/ioctl.h>

#include "base/perf_compat.h"
#include "events/event.h"

/*
 * A descriptor in a program that may close it and reuse its number. The event's id, which is
 * unique in the system, tells whether the number is still ours.
 */
struct pl_perf_fd {
	int fd;
	uint64_t id;
};

/* Async-signal-safe. */
static inline bool pl_perf_is_ours(struct pl_perf_fd event)
{
	uint64_t id = 0;

	return ioctl(event.fd, PERF_EVENT_IOC_ID, &id) == 0 && id == event.id;
}

static inline void pl_perf_close(struct pl_perf_fd *event)
{
	if (event->fd >= 0 && pl_perf_is_ours(*event))
		close(event->fd);
	event->fd = -1;
}

/* The bare system call, with close-on-exec. Gives a descriptor or -errno, and sets no message. */
int pl_perf_syscall(const struct perf_event_attr *attr, pid_t tid, int cpu, int group_fd);

/*
 * The same for an event that stays open in a measured program. It never takes descriptors 0 to 2,
 * and gives -EMFILE rather than take one of the last that the program's limit allows.
 */
int pl_perf_open(const struct perf_event_attr *attr, pid_t tid, int cpu, int group_fd,
		 struct pl_perf_fd *event);

/* Gives the attributes for one part of a counter. The event starts disabled and only counts. */
struct perf_event_attr pl_perf_attr(const struct pl_counter *counter, unsigned int part);

/*
 * Tries the counter on the calling thread, or at its first place if it is of whole CPUs. Turns
 * PL_MODE_DEFAULT and PL_MOST_PRECISE into what the kernel allows. Gives 0 or -errno, and sets no
 * message.
 */
int pl_perf_probe(struct pl_counter *counter);

/*
 * Tries the counter at index `last` in a group with those before it that belong there. Gives
 * -ENOSPC if the kernel accepts that group and never runs it, and sets no message.
 */
int pl_perf_probe_group(const struct pl_counter *counters, size_t last);

/* Gives 0 if a counter that has been probed can take samples, as precisely as it asks; or says why
 * not. */
int pl_perf_check_sampling(const char *event, const struct pl_counter *counter);

/* Tries to sample on each part of the counter with that precise_ip, as pl_perf_probe() would. */
int pl_perf_probe_samples(const struct pl_counter *counter, unsigned int precise);

/* 0 if perf_event works at all for this process, or else the kernel's -errno. */
int pl_perf_access(void);

bool pl_have_pmu(void);

/* How many hardware events the kernel accepts in one group; 0 with no PMU. */
unsigned int pl_count_hardware_counters(void);

/* The value of kernel.perf_event_paranoid; false if the kernel has none. */
bool pl_perf_paranoid(long *level);

/* These set a message with the cause and the remedy, and give the public error for `err`. */
int pl_perf_explain_access(int err);
int pl_perf_explain_probe(const char *event, const struct pl_counter *counter, int err);
int pl_perf_explain_group(const char *event, int err);
int pl_perf_explain_open(const char *target, bool is_cpu, int err);

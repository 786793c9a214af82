/* SPDX-License-Identifier: MIT */
/*
 * libperfloom: counters for programs with many threads and processes.
 *
 * There is no init call and no registration of threads. Functions that return int give 0 or a
 * negative errno value, and perfloom_last_error() then says what went wrong. No function changes
 * errno, exits, or prints unless that is its job.
 */
#ifndef PERFLOOM_H
#define PERFLOOM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define PERFLOOM_VERSION_MAJOR 0
#define PERFLOOM_VERSION_MINOR 1
#define PERFLOOM_VERSION_PATCH 0

/* The version of the library that is loaded, as "MAJOR.MINOR.PATCH". */
const char *perfloom_version(void);

/*
 * The cause of the calling thread's last failure, with the remedy where there is one. Never NULL.
 * The text is valid until the thread's next failure.
 */
const char *perfloom_last_error(void);

/*
 * Counter sets
 *
 * A set is a stopwatch over a list of events. It opens stopped, at zero.
 *
 * A set that counts the calling thread belongs to that thread: others may close it, and read it
 * once it is stopped, and get -EPERM otherwise. The thread's exit stops the set and releases its
 * kernel resources; the final values stay readable until perfloom_set_close(). A set with any
 * other target may be used by any thread, one call at a time.
 *
 * In a forked child the parent's sets give -ESTALE, and closing them has no effect on the parent.
 */
struct perfloom_set;

#define PERFLOOM_MAX_EVENTS 64

/* The value of an event that could not be measured, such as one that never got a counter. */
#define PERFLOOM_UNKNOWN UINT64_MAX

enum perfloom_target {
	PERFLOOM_TARGET_SELF,	 /* the calling thread */
	PERFLOOM_TARGET_THREAD,	 /* the thread with tid `id`, in any process */
	PERFLOOM_TARGET_PROCESS, /* all present and future threads of process `id`; 0 is this one */
	PERFLOOM_TARGET_CPU,	 /* all that runs on CPU `id` */
};

enum perfloom_set_flag {
	/* Also count the threads and processes that the target starts after the set is opened. */
	PERFLOOM_SET_INHERIT = 1 << 0,
	/* Fail with -ENOSPC if the hardware events do not fit the counters all at once. */
	PERFLOOM_SET_NO_MULTIPLEX = 1 << 1,
	/* Fail where the value would be an estimate. PERFLOOM_STRICT=1 sets this on every set. */
	PERFLOOM_SET_STRICT = 1 << 2,
};

struct perfloom_set_options {
	size_t size;	 /* sizeof(struct perfloom_set_options), so that the struct can grow */
	uint32_t target; /* enum perfloom_target */
	int32_t id;
	uint64_t flags; /* enum perfloom_set_flag */
};

/* What a number is. The values rise as trust falls, and a sum is as good as its worst term. */
enum perfloom_quality {
	PERFLOOM_EXACT,	    /* counted by instrumentation */
	PERFLOOM_MEASURED,  /* counted by the kernel or the hardware, all the time */
	PERFLOOM_SCALED,    /* counted part of the time, and scaled up to all of it */
	PERFLOOM_ESTIMATED, /* worked out from another quantity */
	PERFLOOM_PARTIAL,   /* a lower bound: some of the work was not seen */
};

struct perfloom_event_info {
	size_t size;	    /* set by the caller to sizeof(struct perfloom_event_info) */
	const char *name;   /* perf's name for the event; valid until the set is closed */
	const char *unit;   /* "ns", or "" for a plain count */
	uint32_t quality;   /* enum perfloom_quality, of the value that was read last */
	uint32_t user_only; /* not 0 if what happens in the kernel is left out */
};

/*
 * Opens a set. `events` is a list with commas, in any letter case, of perf's generic names
 * ("task-clock"), libpfm4's names ("RETIRED_INSTRUCTIONS") and raw codes ("r00c0"). The suffixes
 * ":u" and ":k" choose user or kernel mode; without one, both count where the kernel allows it.
 * With NULL for `options` the set counts the calling thread.
 *
 * -EINVAL: an unknown name. -ENOENT: this machine lacks the event. -EACCES: the kernel denies it.
 * -ESRCH: no such target. -E2BIG: more than PERFLOOM_MAX_EVENTS. On failure `*set` is NULL.
 */
int perfloom_set_open(struct perfloom_set **set, const char *events,
		      const struct perfloom_set_options *options);

/* Frees the set, running or not. NULL is allowed. */
void perfloom_set_close(struct perfloom_set *set);

/*
 * Start goes on from the present values, stop keeps them, and reset makes them zero. Starting a
 * running set or stopping a stopped one gives -EALREADY. An overflow callback may call all three.
 */
int perfloom_set_start(struct perfloom_set *set);
int perfloom_set_stop(struct perfloom_set *set);
int perfloom_set_reset(struct perfloom_set *set);

/*
 * Stores one value for each event, in the order of the list. Between resets a value never falls.
 * Async-signal-safe. -EBADF: the program has closed a descriptor of the set.
 */
int perfloom_set_read(struct perfloom_set *set, uint64_t *values);

/* The number of events in the set. */
size_t perfloom_set_size(const struct perfloom_set *set);

/* Describes the event at `index`. */
int perfloom_set_info(const struct perfloom_set *set, size_t index,
		      struct perfloom_event_info *info);

struct perfloom_overflow {
	struct perfloom_set *set;
	size_t index;	  /* of the event */
	uint64_t periods; /* that have passed since the last call: 1, or more if signals merged */
	void *pc;	  /* where the thread was interrupted */
	void *context;	  /* its ucontext_t */
};

typedef void perfloom_overflow_fn(const struct perfloom_overflow *overflow, void *data);

/*
 * Has `callback` called each time the event at `index` advances by `period`; 0 ends the calls.
 * The set must be stopped and count the calling thread alone. The callback runs on that thread in
 * a handler of SIGURG: it must be async-signal-safe, and it must return.
 */
int perfloom_set_on_overflow(struct perfloom_set *set, size_t index, uint64_t period,
			     perfloom_overflow_fn *callback, void *data);

#ifdef __cplusplus
}
#endif

#endif /* PERFLOOM_H */

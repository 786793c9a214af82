/* SPDX-License-Identifier: MIT */
/*
 * libperfloom: counters and named regions for programs with many threads and processes.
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
	/*
	 * Fail where the value would be an estimate, unless it is one that --exact simulates.
	 * PERFLOOM_STRICT=1 sets this on every set.
	 */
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
	PERFLOOM_ESTIMATED, /* worked out from another quantity, or simulated */
	PERFLOOM_PARTIAL,   /* a lower bound: some of the work was not seen */
};

struct perfloom_event_info {
	size_t size;	    /* set by the caller to sizeof(struct perfloom_event_info) */
	const char *name;   /* perf's name for the event; valid until the set is closed */
	const char *unit;   /* such as "ns", "uJ" or "bytes"; "" for a plain count */
	uint32_t quality;   /* enum perfloom_quality, of the value that was read last */
	uint32_t user_only; /* not 0 if what happens in the kernel is left out */
};

/*
 * Opens a set. `events` is a list with commas, in any letter case, of perf's generic names
 * ("task-clock"), PAPI's presets ("PAPI_TOT_INS"), libpfm4's names ("RETIRED_INSTRUCTIONS"), raw
 * codes ("r00c0"), events of sysfs ("msr/tsc/"), tracepoints, and groups in braces. The suffixes
 * ":u" and ":k" choose user or kernel mode; without one, both count where the kernel allows it.
 * With NULL for `options` the set counts the calling thread. An event of whole sockets, such as
 * power, counts all that runs there.
 *
 * -EINVAL: an unknown name. -ENOENT: this machine lacks the event. -EACCES: the kernel denies it.
 * -ESRCH: no such target. -E2BIG: more than PERFLOOM_MAX_EVENTS. -EMFILE: too few descriptors are
 * left. -ENOSPC: a group does not fit the counters. -EOPNOTSUPP: the kernel cannot count this
 * target. On failure `*set` is NULL.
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

/*
 * Regions
 *
 * Each thread has a stack of open regions, and a call tree with the calls, wall time and CPU time
 * of each. PERFLOOM_EVENTS, or the command's -e, adds events. A forked child keeps the open regions
 * of the thread that forked, and starts their counts at zero. The marks are not async-signal-safe.
 *
 * Past these limits the marks still succeed and the stack stays balanced. Reports say what is
 * missing.
 */
#define PERFLOOM_MAX_REGION_DEPTH 8192
#define PERFLOOM_MAX_REGION_NAME 1024 /* bytes that are kept */
#define PERFLOOM_MAX_REGIONS 262144   /* distinct paths in one thread */

/* One quantity of a region. The values may be PERFLOOM_UNKNOWN. */
struct perfloom_region_event {
	const char *name;
	uint64_t total;	  /* with the regions inside it */
	uint64_t self;	  /* without them */
	uint32_t quality; /* enum perfloom_quality */
};

/* A region of one thread. Later releases may add fields at the end. */
struct perfloom_region {
	const char *name;
	int32_t tid;	/* 0 if threads that came one after another are summed here */
	uint32_t depth; /* 0 for the outermost */
	uint64_t calls;
	uint64_t open; /* calls that have not ended, and count up to now or to their thread's end */
	uint64_t wall_ns;
	uint64_t self_wall_ns;
	size_t nr_events;
	const struct perfloom_region_event *events; /* the first is "task-clock" */
	uint64_t min_wall_ns; /* the shortest call that has ended, or PERFLOOM_UNKNOWN */
	uint64_t max_wall_ns; /* the longest call, ended or not, or PERFLOOM_UNKNOWN */
};

/* The region lasts for the call. Anything but 0 ends the walk, which then gives that. */
typedef int perfloom_region_fn(const struct perfloom_region *region, void *data);

#ifndef PERFLOOM_DISABLE

/* Opens a region inside the innermost one. The name is copied. */
int perfloom_region_begin(const char *name);

/* Ends the innermost region, whose name this is, or NULL. Else -EINVAL, and the stack is kept. */
int perfloom_region_end(const char *name);

/* Ends all open regions of the calling thread. */
void perfloom_region_clear(void);

/* Whether no thread of this process has an open region. */
bool perfloom_regions_empty(void);

/* Calls back for each region of each thread, ended ones too, depth first. No thread is stopped. */
int perfloom_regions_walk(perfloom_region_fn *callback, void *data);

/* Writes every thread's open regions, the innermost first. Async-signal-safe. */
int perfloom_regions_dump(int fd);

/*
 * From now on SIGSEGV, SIGBUS, SIGFPE, SIGILL and SIGABRT dump the open regions to stderr, and then
 * go to the handler that they have now, or take their default action. This thread, and every other
 * at its next mark, gets a signal stack unless it has one, so that a stack overflow is dumped too.
 */
int perfloom_dump_on_crash(void);

/* For PERFLOOM_SCOPE alone. */
struct perfloom_site {
	const char *name;
	uint64_t key;
};

void perfloom_scope_begin(struct perfloom_site *site);
void perfloom_scope_end(struct perfloom_site *site);

static inline void perfloom_scope_leave_(struct perfloom_site *const *site)
{
	perfloom_scope_end(*site);
}

#define PERFLOOM_SCOPE_AS_(literal, n)                                     \
	static struct perfloom_site perfloom_site_##n = { "" literal, 0 }; \
	struct perfloom_site *const perfloom_scope_##n                     \
		__attribute__((cleanup(perfloom_scope_leave_), unused)) =  \
			(perfloom_scope_begin(&perfloom_site_##n), &perfloom_site_##n)
#define PERFLOOM_SCOPE_AT_(literal, n) PERFLOOM_SCOPE_AS_(literal, n)

/*
 * A region up to the end of the block, however that is left, and the fastest form. Its end also
 * ends what the block has left open.
 */
#define PERFLOOM_SCOPE(literal) PERFLOOM_SCOPE_AT_(literal, __COUNTER__)

#else /* The marks are gone, their arguments are not evaluated, and they need no library. */

static inline int perfloom_nothing_(size_t ignored)
{
	(void)ignored;
	return 0;
}

#define perfloom_region_begin(name) perfloom_nothing_(sizeof(name))
#define perfloom_region_end(name) perfloom_nothing_(sizeof(name))
#define perfloom_region_clear() ((void)0)
#define perfloom_regions_empty() (!perfloom_nothing_(0))
#define perfloom_regions_walk(callback, data) \
	perfloom_nothing_(sizeof(!(0 ? (callback) : 0)) + sizeof(data))
#define perfloom_regions_dump(fd) perfloom_nothing_(sizeof(fd))
#define perfloom_dump_on_crash() perfloom_nothing_(0)
#define PERFLOOM_SCOPE(literal) (void)sizeof("" literal)

#endif

#ifdef __cplusplus
}
#endif

#endif /* PERFLOOM_H */

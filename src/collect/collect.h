/* Running or attaching to a program, and turning what it used into a profile. */
#pragma once

#include <signal.h>

#include "base/cpu_list.h"
#include "base/exact.h"
#include "channel/dispatches.h"
#include "collect/pmc.h"
#include "counters/tasks.h"
#include "events/event.h"
#include "metrics/choice.h"
#include "profile/destination.h"
#include "profile/totals.h"

/* The command's exit statuses, beside the program's own. */
#define PL_EXIT_NOT_EXECUTABLE 126
#define PL_EXIT_NOT_FOUND 127

/* The command is to die of SIGINT, as the program has. Only then does a shell end its script. */
#define PL_EXIT_INTERRUPTED (256 + 128 + SIGINT)

#define PL_DEFAULT_FREQUENCY 1000

/* The topic of the note which says that a profile is of one run among several. */
#define PL_SERIES_TOPIC "series"

enum pl_sampler_choice {
	PL_SAMPLER_BEST,
	PL_SAMPLER_KERNEL,
	PL_SAMPLER_SIGNAL,
};

/* Shows a run while it goes on. */
struct pl_viewer {
	uint64_t interval_ns;
	uint64_t span_ns; /* It looks no further back than this. */
	/* The profile lasts for the call. */
	int (*show)(struct pl_viewer *viewer, struct pl_profile *profile);
	/* Is called often. True ends a run that has no command. */
	bool (*wants_end)(struct pl_viewer *viewer);
	/* Comes before the collector stops with its command. */
	void (*pause)(struct pl_viewer *viewer);
};

/* Hears the totals while a run goes on, and when it has ended. */
struct pl_listener {
	uint64_t interval_ns; /* between two calls of `hear`, or 0 for none */
	void (*hear)(struct pl_listener *listener, const struct pl_totals *totals);
	/*
	 * `status` is as pl_collect() gives it, and `was_cut` says that a signal has asked the job
	 * to end. True asks for another run, unless it was cut or was the last of `nr_runs`.
	 */
	bool (*hear_end)(struct pl_listener *listener, const struct pl_totals *totals, int status,
			 bool was_cut);
};

struct pl_collect_options {
	char *const
		*command; /* With `pids` or `cpus` it only sets the duration, and may be NULL. */
	pl_tid_list pids; /* processes to attach to */
	pl_cpu_list cpus; /* to count as a whole, in place of any process */
	pl_event_list events; /* With no `wished_events` either, the default ones are counted. */
	const char
		*wished_events; /* Names with commas. One that the machine lacks stays unknown. */
	uint64_t nr_runs;	/* of the command, if the listener asks for more than one */
	struct pl_listener *listener; /* or NULL */
	uint64_t timeline;	      /* how many calls of regions to keep */
	uint64_t frequency;	      /* of samples on the first event; 0 for none */
	bool frequency_given;	      /* by the user, and so to be kept exactly */
	uint64_t period;	      /* in its place, if not 0 */
	enum pl_sampler_choice sampler;
	struct pl_metric_choice metrics; /* Their events are among `events`. */
	pl_pmc_list pmc;
	enum pl_gpu_capture gpu_capture;
	struct pl_destination *destination; /* for checkpoints; NULL for none */
	struct pl_viewer *viewer;	    /* in place of a destination, or NULL */
	bool spares_rings; /* The collector sets it where the limits have no room for many. */
	bool no_waits;
	bool exact; /* under the Valgrind tool; parse the events after pl_exact_choose() */
	struct pl_cache_geometry caches; /* that it simulates */
	uint64_t most_stacks; /* It keeps so many exactly, and draws from those that follow. */
	bool no_gpu;	      /* leave the runtimes to another tool */
	bool rocm;	      /* preload its agents, even with no sign of it */
};

static inline bool pl_has_intervals(const struct pl_collect_options *options)
{
	return options->listener && options->listener->interval_ns;
}

/*
 * Gives a finished profile to save, and in `*status` the status to exit with, also on failure. It
 * leaves most signals blocked, so that Ctrl-C cannot cut the result short, and stdin and stdout
 * closed. Of several runs it gives the last one's profile, and the first status that is not 0. If a
 * later run cannot be made, `*profile` is that of the one before.
 */
int pl_collect(const struct pl_collect_options *options, struct pl_profile **profile, int *status);

/* The path of one of this installation's agents, for the caller to free. NULL if it lacks it. */
char *pl_agent_path(const char *name);

/* The same for any file below LIBDIR/perfloom. */
char *pl_installed_path(const char *name);

/* 0 if --exact can run here, or else an error that says what to install. */
int pl_exact_check(void);

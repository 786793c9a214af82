/* The state of one collection, which the follower and the feeds share. */
#pragma once

#include "base/rank.h"
#include "channel/reader.h"
#include "collect/collect.h"
#include "collect/region_index.h"
#include "collect/rings.h"
#include "collect/tree.h"
#include "profile/writer.h"

/* An event that was wished for, and that this machine cannot count. */
struct pl_lacking_event {
	char name[PL_MAX_EVENT_NAME];
	size_t place; /* how many of the plan's events were named before it */
	char *reason;
};

/* Times are on CLOCK_MONOTONIC. */
struct pl_run {
	const struct pl_collect_options *options;
	bool attached; /* It counts processes or CPUs that were there before, and not its command.
			*/
	struct pl_job job;
	const char *perf_denial; /* why there is no perf_event; NULL if there is */
	const char *method;	 /* how the threads are followed */

	struct pl_plan plan;
	enum pl_usage_field fields[PL_MAX_COUNTERS]; /* what can stand in for each counter */
	size_t clock_slot;			     /* the counter of CPU time */
	struct pl_figure totals[PL_MAX_COUNTERS];
	struct pl_reading readings[PL_MAX_COUNTERS]; /* the times behind each total, or zeros */
	bool wants_totals_only; /* The follower may leave the rows as they are when it settles. */
	PL_VEC(struct pl_lacking_event) lacking;
	struct pl_tree tree;

	struct pl_channel_reader channel;
	char channel_address[PL_ADDRESS_SIZE];
	unsigned int door; /* its number; 0 if there is none */
	struct pl_paths region_paths;
	struct pl_region_index regions;
	struct pl_channel_search *channel_search; /* for the processes that we attach to */
	struct pl_rings rings;
	struct pl_perf_sampler *perf_sampler; /* NULL unless a feed wants the kernel's samples */
	struct pl_sampling *sampling;	      /* NULL unless the run takes samples */
	struct pl_writer *writer;
	PL_VEC(struct pl_note_record) notes;
	uint64_t wait_ns; /* the longest that the loop may sleep after this round */

	pl_strings environment; /* NAME=VALUE, to be set for the program */
	/* If the command is `env -i`: the word in front of which those settings go once more. */
	char *const *after_cleared_environment;
	bool has_threads_agent;
	bool has_rocm_stub;
	pl_strings wrapper; /* arguments that go in front of the command */

	pid_t child;	  /* the command, or 0 */
	bool keeps_stdio; /* for another run of the command */
	uint64_t started_unix_ns;
	uint64_t start_ns;
	uint64_t end_ns;     /* of the run, or until then the time of the latest checkpoint */
	bool is_stopping;    /* The command has stopped, and after this round the collector will. */
	uint64_t resumed_ns; /* when the two last went on, or 0 */
	bool finished;
	int wait_status;
	struct pl_usage before_exec; /* by the command's process, while it was still ours */
	struct pl_usage waited;	     /* by the command and the descendants that were waited for */
	uint64_t hidden_ns; /* of their CPU time, if a large part of it has escaped perf_event */
};

/* Plans the events, and sets up the tree, the channel and the writer. Free the run in any case. */
int pl_run_init(struct pl_run *run, const struct pl_collect_options *options,
		const char *perf_denial, int epoll_fd);

/* The writer is for the caller to destroy, before the feeds whose data its thread uses. */
void pl_run_free(struct pl_run *run);

/* Asks for the next drain to come within this time. */
static inline void pl_run_wake_within(struct pl_run *run, uint64_t ns)
{
	run->wait_ns = pl_min(run->wait_ns, ns);
}

static inline uint64_t pl_run_time(const struct pl_run *run, uint64_t time_ns)
{
	return pl_minus(time_ns, run->start_ns);
}

/* At a checkpoint, the tree may not know yet of a thread that has begun since its time. */
static inline bool pl_run_is_too_recent(const struct pl_run *run, uint64_t began_ns)
{
	return !run->finished && began_ns > run->end_ns;
}

/* Sets a variable for the program. */
int pl_run_setenv(struct pl_run *run, const char *name, const char *value);

/* Adds to a variable that is a list with colons, in front of what it holds. */
int pl_run_prepend_env(struct pl_run *run, const char *name, const char *item);

/*
 * A note that is added during a checkpoint is dropped after it, so feeds add theirs each time. Any
 * other stays for the whole run. `topic` is a literal.
 */
void pl_run_note(struct pl_run *run, const char *topic, const char *format, ...) PL_PRINTF(3, 4);

/* The same for something that was lost. `count` may be PERFLOOM_UNKNOWN. */
void pl_run_loss(struct pl_run *run, const char *topic, uint64_t count, const char *format, ...)
	PL_PRINTF(4, 5);

/* Forgets all notes but the first `count`. */
void pl_run_drop_notes(struct pl_run *run, size_t count);

/*
 * What a profile holds, as the writer takes it and the reader gives it. docs/profile-format.md has
 * the schema. A number that is not known is PERFLOOM_UNKNOWN here, and NULL in the file.
 */
#pragma once

#include "base/figure.h"

struct pl_run_record {
	const char *command;
	const char *host;
	const char *kernel;
	const char *version; /* of perfloom */
	const char *method;  /* how the threads were followed */
	uint64_t started_unix_ns;
	uint64_t wall_ns;
	uint64_t exit_code;
	uint64_t signal;
	uint64_t rank;
};

struct pl_event_record {
	const char *name;
	const char *unit;
	bool user_only;
	struct pl_figure total;
};

enum pl_task_kind {
	PL_PROCESSES,
	PL_THREADS,
};

/* A process or a thread. Ids count from 1, and unlike pids they are never used twice. */
struct pl_task_record {
	uint64_t id;
	uint64_t process_id; /* of a thread */
	uint64_t pid;
	uint64_t ppid;	     /* of a process */
	uint64_t tid;	     /* of a thread */
	uint64_t nr_threads; /* of a process, when read */
	uint64_t rank;	     /* of the process, */
	const char *host;    /* and where it ran */
	const char *name;
	uint64_t start_ns;		 /* since the start of the run */
	uint64_t end_ns;		 /* unknown if it outlived the run */
	const struct pl_figure *figures; /* one for each event */
};

/* How a time is spread over the ranks that have any of it. */
struct pl_spread {
	uint64_t nr_ranks, total_ns, min_ns, max_ns, slowest_rank;
};

static inline void pl_spread_add(struct pl_spread *spread, uint64_t rank, uint64_t ns)
{
	if (!spread->nr_ranks || ns > spread->max_ns) {
		spread->max_ns = ns;
		spread->slowest_rank = rank;
	}
	spread->min_ns = spread->nr_ranks++ ? pl_min(spread->min_ns, ns) : ns;
	spread->total_ns += ns;
}

struct pl_sampling_record {
	const char *event; /* NULL if the profile has no samples */
	const char *unit;
	const char *sampler; /* "kernel", "signal" or "exact" */
	uint64_t period;     /* 0 if it varies */
	bool user_only;
	uint64_t count; /* of samples, */
	uint64_t cut;	/* and of those whose stack is not whole */
};

/* Something that the reader of the numbers has to know. */
struct pl_note_record {
	const char *topic;
	bool is_loss;
	uint64_t count; /* of what was lost */
	const char *text;
};

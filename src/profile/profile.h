/* The profile: one SQLite file. This is what all its readers need. */
#pragma once

#include <sys/types.h>

#include "base/vec.h"
#include "profile/records.h"

#define PL_DEFAULT_PROFILE "perfloom.db"

struct pl_profile;

/* Refuses a file that is damaged, foreign or newer than this program. Never changes the file. */
int pl_profile_open(const char *path, struct pl_profile **profile);
void pl_profile_close(struct pl_profile *profile);

static inline void pl_profile_close_at_exit(struct pl_profile **profile)
{
	pl_profile_close(*profile);
}

#define pl_autoprofile pl_cleanup(pl_profile_close_at_exit)

/* A part of the run, as --from and --to give it. All zeros is the whole run. */
struct pl_window {
	uint64_t from_ns;
	uint64_t to_ns;	   /* 0 for no end */
	bool needs_slices; /* The reader shows when samples were taken, even in the whole run. */
};

static inline bool pl_window_is_set(struct pl_window window)
{
	return window.from_ns || window.to_ns;
}

typedef PL_VEC(struct pl_event_record) pl_event_records;
typedef PL_VEC(struct pl_metric_record) pl_metric_records;

/* Who may read all the files of a profile. */
struct pl_readers {
	mode_t mode;
	gid_t group;
};

static inline struct pl_readers pl_readers_of_both(struct pl_readers a, struct pl_readers b)
{
	return (struct pl_readers){ a.mode & b.mode & (a.group == b.group ? 0777 : 0707), a.group };
}

/* The small tables. All text is valid UTF-8, and lasts until the profile is closed. */
struct pl_overview {
	struct pl_run_record run;
	struct pl_sampling_record sampling;
	pl_event_records events;
	pl_event_records region_events; /* task-clock first; none without regions */
	pl_metric_records metrics;
	PL_VEC(struct pl_gpu_counter_record) gpu_counters;
	PL_VEC(struct pl_note_record) notes;
	uint64_t nr_kernels;
	uint64_t nr_devices;
	uint64_t nr_ranks;
	uint64_t nr_processes;
	uint64_t nr_threads;
	uint64_t failed_rank; /* whose status the merged run has; otherwise PERFLOOM_UNKNOWN */
	struct pl_readers readers;
	bool has_spans;
	bool has_copies;
	uint64_t nr_gpu_rows; /* of launches, copies and waits */
	bool has_gpu_waits;
	/* Readers get only the samples, spans and launches in it. Counts know no time. */
	struct pl_window window;
};

const struct pl_overview *pl_profile_overview(const struct pl_profile *profile);

/* The order in which spans and launches are read. */
enum pl_order {
	PL_BY_TIME,
	PL_LONGEST_FIRST,
};

enum pl_task_kind {
	PL_PROCESSES,
	PL_THREADS,
};

/* How long a task has lived within the run. One whose start is unknown counts from the run's. */
static inline uint64_t pl_life_in_run(const struct pl_task_record *task,
				      const struct pl_run_record *run)
{
	return pl_minus(pl_min(task->end_ns, run->wall_ns),
			task->start_ns == PERFLOOM_UNKNOWN ? 0 : task->start_ns);
}

/* The record lasts for the call. A visitor that gives an error ends the walk. */
typedef int pl_task_visitor(const struct pl_task_record *task, void *data);

/* In falling order of the event at `rank_by`. */
int pl_profile_each_task(struct pl_profile *profile, enum pl_task_kind kind, size_t rank_by,
			 pl_task_visitor *visit, void *data);

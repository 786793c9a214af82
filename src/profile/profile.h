/* The profile: one SQLite file. */
#pragma once

#include "base/vec.h"
#include "profile/records.h"

#define PL_DEFAULT_PROFILE "perfloom.db"

struct pl_profile;

void pl_profile_close(struct pl_profile *profile);

/*
 * Writing. A new profile has no name, and lives in memory as far as it fits. The add functions keep
 * their first failure for pl_profile_finish(). Events come before the tasks.
 */
int pl_profile_create(struct pl_profile **profile);
void pl_profile_add_run(struct pl_profile *profile, const struct pl_run_record *run);
void pl_profile_add_event(struct pl_profile *profile, const struct pl_event_record *event);
void pl_profile_add_task(struct pl_profile *profile, enum pl_task_kind kind,
			 const struct pl_task_record *task);
void pl_profile_add_note(struct pl_profile *profile, const struct pl_note_record *note);

/* Makes the profile ready to be read or saved. */
int pl_profile_finish(struct pl_profile *profile);

/* Says whether pl_profile_save() could write there, and leaves no trace. */
int pl_profile_check_path(const char *path);

/* Whatever happens, `path` is afterwards what it was before, or the whole new profile. */
int pl_profile_save(struct pl_profile *profile, const char *path);

/* Reading. Refuses a file that is damaged, foreign or newer than this program. */
int pl_profile_open(const char *path, struct pl_profile **profile);

typedef PL_VEC(struct pl_event_record) pl_event_records;

/* The small tables. All text is valid UTF-8, and lasts until the profile is closed. */
struct pl_overview {
	struct pl_run_record run;
	struct pl_sampling_record sampling;
	pl_event_records events;
	pl_event_records region_events;	   /* task-clock first; none without regions */
	PL_VEC(const char *) gpu_counters; /* those of the hardware */
	PL_VEC(struct pl_note_record) notes;
	uint64_t nr_kernels;
	uint64_t nr_ranks;
	uint64_t nr_processes;
	uint64_t nr_threads;
};

const struct pl_overview *pl_profile_overview(const struct pl_profile *profile);

/* The record lasts for the call. A visitor that gives an error ends the walk. */
typedef int pl_task_visitor(const struct pl_task_record *task, void *data);

/* In falling order of the event at `rank_by`. */
int pl_profile_each_task(struct pl_profile *profile, enum pl_task_kind kind, size_t rank_by,
			 pl_task_visitor *visit, void *data);

/* Building a new profile. */
#include <stdio.h>

#include "base/error.h"
#include "profile/insert.h"

int pl_profile_create(struct pl_profile **result)
{
	struct pl_profile *profile = calloc(1, sizeof(*profile));
	char setup[128];

	if (!profile)
		return pl_fail_memory();
	snprintf(
		setup, sizeof(setup),
		"PRAGMA journal_mode = OFF; PRAGMA application_id = %d; PRAGMA user_version = %d; BEGIN",
		PL_APPLICATION_ID, PL_FORMAT_VERSION);

	/* The empty name is SQLite's temporary database, which spills to a file that has no name.
	 */
	if (sqlite3_open_v2("", &profile->db,
			    SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX,
			    NULL) ||
	    sqlite3_exec(profile->db, setup, NULL, NULL, NULL) ||
	    sqlite3_exec(profile->db, pl_profile_schema, NULL, NULL, NULL)) {
		int err = pl_profile_fail(profile);

		pl_profile_close(profile);
		return err;
	}
	*result = profile;
	return 0;
}

void pl_profile_add_run(struct pl_profile *profile, const struct pl_run_record *run)
{
	PL_INSERT(profile, "run", PL_STRING(run->command), PL_STRING(run->host),
		  PL_STRING(run->kernel), PL_STRING(run->version), PL_STRING(run->method),
		  PL_NUMBER(run->started_unix_ns), PL_NUMBER(run->wall_ns),
		  PL_NUMBER(run->exit_code), PL_NUMBER(run->signal), PL_NUMBER(run->rank));
}

void pl_profile_add_event(struct pl_profile *profile, const struct pl_event_record *event)
{
	uint64_t id = ++profile->nr_events_written;

	PL_INSERT(profile, "event", PL_NUMBER(id), PL_STRING(event->name), PL_STRING(event->unit),
		  PL_NUMBER(event->user_only), PL_FIGURE(event->total));
}

static void add_counts(struct pl_profile *profile, const char *table, uint64_t id,
		       const struct pl_figure *figures)
{
	for (size_t i = 0; i < profile->nr_events_written; i++)
		if (figures[i].value <= INT64_MAX)
			PL_INSERT(profile, table, PL_NUMBER(id), PL_NUMBER(i + 1),
				  PL_FIGURE(figures[i]));
}

void pl_profile_add_task(struct pl_profile *profile, enum pl_task_kind kind,
			 const struct pl_task_record *task)
{
	if (kind == PL_PROCESSES) {
		PL_INSERT(profile, "process", PL_NUMBER(task->id), PL_NUMBER(task->pid),
			  PL_NUMBER(task->ppid), PL_STRING(task->name), PL_NUMBER(task->start_ns),
			  PL_NUMBER(task->end_ns), PL_NUMBER(task->rank), PL_STRING(task->host));
		add_counts(profile, "process_count", task->id, task->figures);
	} else {
		PL_INSERT(profile, "thread", PL_NUMBER(task->id), PL_NUMBER(task->process_id),
			  PL_NUMBER(task->tid), PL_STRING(task->name), PL_NUMBER(task->start_ns),
			  PL_NUMBER(task->end_ns));
		add_counts(profile, "thread_count", task->id, task->figures);
	}
}

void pl_profile_add_note(struct pl_profile *profile, const struct pl_note_record *note)
{
	PL_INSERT(profile, "note", PL_STRING(note->topic), PL_NUMBER(note->is_loss),
		  PL_NUMBER(note->count), PL_STRING(note->text));
}

int pl_profile_finish(struct pl_profile *profile)
{
	if (profile->refused_rows)
		pl_profile_add_note(profile,
				    &(struct pl_note_record){
					    "records", true, profile->refused_rows,
					    "Some records made no sense, and were left out." });
	if (profile->write_error == SQLITE_NOMEM)
		return pl_fail_memory();
	if (profile->write_error)
		return pl_fail(EIO, "cannot build the profile: %s",
			       sqlite3_errstr(profile->write_error));
	if (sqlite3_exec(profile->db, "COMMIT", NULL, NULL, NULL) != SQLITE_OK)
		return pl_profile_fail(profile);
	return pl_profile_load_overview(profile);
}

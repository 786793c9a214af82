/* Building a new profile. */
#include <stdio.h>

#include "base/error.h"
#include "profile/database.h"
#include "profile/text.h"

static const char *const insert_sql[PL_NR_INSERTS] = {
	[PL_INSERT_RUN] = "INSERT INTO run VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
	[PL_INSERT_EVENT] = "INSERT INTO event VALUES (?, ?, ?, ?, ?, ?)",
	[PL_INSERT_PROCESS] = "INSERT INTO process VALUES (?, ?, ?, ?, ?, ?)",
	[PL_INSERT_THREAD] = "INSERT INTO thread VALUES (?, ?, ?, ?, ?, ?)",
	[PL_INSERT_PROCESS_COUNT] = "INSERT INTO process_count VALUES (?, ?, ?, ?)",
	[PL_INSERT_THREAD_COUNT] = "INSERT INTO thread_count VALUES (?, ?, ?, ?)",
	[PL_INSERT_NOTE] = "INSERT INTO note VALUES (?, ?, ?, ?)",
};

/* Text if there is any, else the number. */
struct field {
	uint64_t number;
	const char *text;
};

#define NUMBER(value) ((struct field){ .number = (value) })
#define TEXT(string) ((struct field){ .number = PERFLOOM_UNKNOWN, .text = (string) })
#define FIGURE(figure) \
	NUMBER((figure).value), TEXT(pl_known(figure) ? pl_quality_name((figure).quality) : NULL)

static int bind_field(sqlite3_stmt *statement, int index, struct field field)
{
	if (field.text) {
		char *text = pl_valid_text(field.text);

		return text ? sqlite3_bind_text(statement, index, text, -1, free) : SQLITE_NOMEM;
	}
	if (field.number > INT64_MAX)
		return sqlite3_bind_null(statement, index);
	return sqlite3_bind_int64(statement, index, (int64_t)field.number);
}

static void insert(struct pl_profile *profile, enum pl_insert table, const struct field *fields,
		   size_t count)
{
	sqlite3_stmt **statement = &profile->inserts[table];
	int code = profile->write_error;

	if (!code && !*statement)
		code = sqlite3_prepare_v2(profile->db, insert_sql[table], -1, statement, NULL);
	for (size_t i = 0; !code && i < count; i++)
		code = bind_field(*statement, (int)i + 1, fields[i]);
	if (!code) {
		sqlite3_step(*statement);
		code = sqlite3_reset(*statement);
	}
	profile->write_error = code;
}

#define INSERT(profile, table, ...)                                 \
	do {                                                        \
		const struct field fields[] = { __VA_ARGS__ };      \
		insert(profile, table, fields, ARRAY_SIZE(fields)); \
	} while (0)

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
	INSERT(profile, PL_INSERT_RUN, TEXT(run->command), TEXT(run->host), TEXT(run->kernel),
	       TEXT(run->version), TEXT(run->method), NUMBER(run->started_unix_ns),
	       NUMBER(run->wall_ns), NUMBER(run->exit_code), NUMBER(run->signal));
}

void pl_profile_add_event(struct pl_profile *profile, const struct pl_event_record *event)
{
	uint64_t id = ++profile->nr_events_written;

	INSERT(profile, PL_INSERT_EVENT, NUMBER(id), TEXT(event->name), TEXT(event->unit),
	       NUMBER(event->user_only), FIGURE(event->total));
}

static void add_counts(struct pl_profile *profile, enum pl_insert table, uint64_t id,
		       const struct pl_figure *figures)
{
	for (size_t i = 0; i < profile->nr_events_written; i++)
		if (figures[i].value <= INT64_MAX)
			INSERT(profile, table, NUMBER(id), NUMBER(i + 1), FIGURE(figures[i]));
}

void pl_profile_add_task(struct pl_profile *profile, enum pl_task_kind kind,
			 const struct pl_task_record *task)
{
	if (kind == PL_PROCESSES) {
		INSERT(profile, PL_INSERT_PROCESS, NUMBER(task->id), NUMBER(task->pid),
		       NUMBER(task->ppid), TEXT(task->name), NUMBER(task->start_ns),
		       NUMBER(task->end_ns));
		add_counts(profile, PL_INSERT_PROCESS_COUNT, task->id, task->figures);
	} else {
		INSERT(profile, PL_INSERT_THREAD, NUMBER(task->id), NUMBER(task->process_id),
		       NUMBER(task->tid), TEXT(task->name), NUMBER(task->start_ns),
		       NUMBER(task->end_ns));
		add_counts(profile, PL_INSERT_THREAD_COUNT, task->id, task->figures);
	}
}

void pl_profile_add_note(struct pl_profile *profile, const struct pl_note_record *note)
{
	INSERT(profile, PL_INSERT_NOTE, TEXT(note->topic), NUMBER(note->is_loss),
	       NUMBER(note->count), TEXT(note->text));
}

int pl_profile_finish(struct pl_profile *profile)
{
	if (profile->write_error)
		return pl_fail(EIO, "cannot build the profile: %s",
			       sqlite3_errstr(profile->write_error));
	if (sqlite3_exec(profile->db, "COMMIT", NULL, NULL, NULL) != SQLITE_OK)
		return pl_profile_fail(profile);
	return pl_profile_load_overview(profile);
}

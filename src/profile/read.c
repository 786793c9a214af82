/* From the tables back to records. */
#include "base/error.h"
#include "profile/database.h"

/* Reads the first columns as text that lasts as long as the profile. */
static void keep_texts(struct pl_profile *profile, sqlite3_stmt *row, const char **const *texts,
		       int count)
{
	for (int i = 0; i < count; i++)
		*texts[i] = pl_column_kept(profile, row, i);
}

static int read_run(struct pl_profile *profile, sqlite3_stmt *row, void *unused)
{
	struct pl_run_record *run = &profile->overview.run;
	const char **texts[] = { &run->command, &run->host, &run->kernel, &run->version,
				 &run->method };

	run->started_unix_ns = pl_column_number(row, 5);
	run->wall_ns = pl_column_number(row, 6);
	run->exit_code = pl_column_number(row, 7);
	run->signal = pl_column_number(row, 8);
	profile->overview.nr_processes = pl_column_number(row, 9);
	profile->overview.nr_threads = pl_column_number(row, 10);
	profile->overview.nr_kernels = pl_column_number(row, 11);
	run->rank = pl_column_number(row, 12);
	profile->overview.nr_ranks = pl_column_number(row, 13);
	keep_texts(profile, row, texts, ARRAY_SIZE(texts));
	return 0;
}

static int read_event(struct pl_profile *profile, sqlite3_stmt *row, void *data)
{
	pl_event_records *events = data;
	struct pl_event_record event = {
		.user_only = sqlite3_column_int(row, 2),
		.total = pl_column_figure(row, 3),
	};
	const char **texts[] = { &event.name, &event.unit };
	size_t most =
		events == &profile->overview.events ? PERFLOOM_MAX_EVENTS : PL_MAX_REGION_EVENTS;

	if (pl_column_number(row, 5) != events->count + 1 || events->count == most)
		return pl_fail(EINVAL, "%s is damaged: its events are misnumbered", profile->path);

	keep_texts(profile, row, texts, ARRAY_SIZE(texts));
	return pl_vec_push(events, event);
}

static int read_gpu_counter(struct pl_profile *profile, sqlite3_stmt *row, void *unused)
{
	const char *name = pl_column_kept(profile, row, 0);

	return pl_vec_push(&profile->overview.gpu_counters, name);
}

static int read_sampling(struct pl_profile *profile, sqlite3_stmt *row, void *unused)
{
	profile->overview.sampling = (struct pl_sampling_record){
		pl_column_kept(profile, row, 0), pl_column_kept(profile, row, 1),
		pl_column_kept(profile, row, 2), pl_column_number(row, 3),
		sqlite3_column_int(row, 4),	 pl_column_number(row, 5),
		pl_column_number(row, 6),
	};
	return 0;
}

static int read_note(struct pl_profile *profile, sqlite3_stmt *row, void *unused)
{
	struct pl_note_record note = {
		.is_loss = sqlite3_column_int(row, 2),
		.count = pl_column_number(row, 3),
	};
	const char **texts[] = { &note.topic, &note.text };

	keep_texts(profile, row, texts, ARRAY_SIZE(texts));
	return pl_vec_push(&profile->overview.notes, note);
}

int pl_profile_load_overview(struct pl_profile *profile)
{
	int err =
		pl_profile_query(profile,
				 "SELECT command, host, kernel, version, method, started_unix_ns, "
				 "wall_ns, exit_code, signal, (SELECT count(*) FROM process), "
				 "(SELECT count(*) FROM thread), "
				 "(SELECT count(*) FROM kernel), rank, "
				 "(SELECT count(DISTINCT rank) FROM process) FROM run LIMIT 1",
				 read_run, NULL);

	if (!err)
		err = pl_profile_query(
			profile,
			"SELECT name, unit, user_only, total, quality, id FROM event ORDER BY id",
			read_event, &profile->overview.events);
	if (!err)
		err = pl_profile_query(
			profile,
			"SELECT name, unit, user_only, NULL, NULL, id FROM region_event ORDER BY id",
			read_event, &profile->overview.region_events);
	if (!err)
		err = pl_profile_query(
			profile, "SELECT topic, text, is_loss, count FROM note ORDER BY rowid",
			read_note, NULL);
	if (!err)
		err = pl_profile_query(profile,
				       "SELECT name FROM gpu_counter ORDER BY id LIMIT 256",
				       read_gpu_counter, NULL);
	if (!err)
		err = pl_profile_query(
			profile,
			"SELECT event, unit, sampler, coalesce(period, 0), user_only, count, cut FROM sampling LIMIT 1",
			read_sampling, NULL);
	if (!err && (!profile->overview.run.command || !profile->overview.events.count))
		err = pl_fail(EINVAL, "%s is damaged: it holds no run", profile->path);
	return err;
}

const struct pl_overview *pl_profile_overview(const struct pl_profile *profile)
{
	return &profile->overview;
}

struct task_walk {
	pl_task_visitor *visit;
	void *data;
	sqlite3_stmt *counts; /* of one task */
};

static int read_counts(struct pl_profile *profile, sqlite3_stmt *counts, uint64_t id,
		       struct pl_figure *figures)
{
	size_t nr_events = profile->overview.events.count;

	for (size_t i = 0; i < nr_events; i++)
		figures[i] = PL_NO_FIGURE;
	sqlite3_bind_int64(counts, 1, (int64_t)id);
	while (sqlite3_step(counts) == SQLITE_ROW) {
		uint64_t index = pl_column_number(counts, 0) - 1;

		if (index < nr_events)
			figures[index] = pl_column_figure(counts, 1);
	}
	return sqlite3_reset(counts) == SQLITE_OK ? 0 : pl_profile_fail(profile);
}

static int read_task(struct pl_profile *profile, sqlite3_stmt *row, void *data)
{
	struct task_walk *walk = data;
	struct pl_figure figures[PERFLOOM_MAX_EVENTS];

	struct pl_task_record task = {
		.id = pl_column_number(row, 0),
		.process_id = pl_column_number(row, 1),
		.pid = pl_column_number(row, 2),
		.ppid = pl_column_number(row, 3),
		.tid = pl_column_number(row, 4),
		.nr_threads = pl_column_number(row, 5),
		.name = pl_column_text(profile, row, 6),
		.start_ns = pl_column_number(row, 7),
		.end_ns = pl_column_number(row, 8),
		.rank = pl_column_number(row, 9),
		.host = pl_column_text(profile, row, 10),
		.figures = figures,
	};
	int err = read_counts(profile, walk->counts, task.id, figures);

	return err ? err : walk->visit(&task, walk->data);
}

int pl_profile_each_task(struct pl_profile *profile, enum pl_task_kind kind, size_t rank_by,
			 pl_task_visitor *visit, void *data)
{
	/* clang-format off */
	static const char *const tasks_sql[] = {
		[PL_PROCESSES] =
			"SELECT id, id, pid, ppid, NULL, threads, command, start_ns, end_ns, rank, host "
			"FROM process "
			"LEFT JOIN (SELECT process_id AS owner, count(*) AS threads FROM thread "
			"GROUP BY owner) ON owner = id "
			"LEFT JOIN process_count ON process_id = id AND event_id = ? "
			"ORDER BY value DESC, id",
		[PL_THREADS] =
			"SELECT t.id, process_id, pid, ppid, tid, 1, name, t.start_ns, t.end_ns, rank, host "
			"FROM thread t LEFT JOIN process p ON p.id = process_id "
			"LEFT JOIN thread_count ON thread_id = t.id AND event_id = ? "
			"ORDER BY value DESC, t.id",
	};
	static const char *const counts_sql[] = {
		[PL_PROCESSES] = "SELECT event_id, value, quality FROM process_count WHERE process_id = ?",
		[PL_THREADS] = "SELECT event_id, value, quality FROM thread_count WHERE thread_id = ?",
	};
	/* clang-format on */
	pl_autofinalize sqlite3_stmt *counts = NULL;

	if (sqlite3_prepare_v2(profile->db, counts_sql[kind], -1, &counts, NULL) != SQLITE_OK)
		return pl_profile_fail(profile);
	return pl_profile_query_with(profile, tasks_sql[kind], rank_by + 1, read_task,
				     &(struct task_walk){ visit, data, counts });
}

/*
 * A first pass over the files finds their ranks and the earliest start. A second sums up their
 * small tables and copies the others. A job that still runs may replace a file between the two, so
 * all that can change is taken in the second.
 */
#include "profile/merge.h"

#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/names.h"
#include "base/progress.h"
#include "profile/build.h"
#include "profile/copy.h"
#include "profile/files.h"
#include "profile/job.h"

/* All notes on one topic. */
struct topic {
	uint32_t key; /* the id of its name among the merge's texts */
	struct pl_note_record note;
	size_t first_file, last_file, nr_files;
};

/* The rank whose ending speaks for the job. */
struct culprit {
	enum blame {
		SUCCEEDED,
		NOT_KNOWN,
		TOLD_TO_END,
		FAILED,
		CRASHED
	} blame;
	uint64_t rank, end_unix_ns;
};

struct merge {
	pl_strings found;
	bool is_whole_job; /* The user has named a job's folder, and has not picked the files. */
	pl_job_members members;
	bool has_own_ranks; /* The files are the ranks of one job. */
	struct pl_rank_list earlier, missing;

	PL_VEC(char *) files; /* those of `found` that count */
	size_t index;	      /* of the file in hand */
	struct pl_profile *to;
	struct pl_copier *copier;

	uint64_t start_unix_ns, end_unix_ns;
	struct pl_names texts, hosts;
	PL_MAP(struct topic) topics;
	struct pl_run_record run;
	struct pl_readers readers;
	struct culprit culprit;
	pl_event_records events;
	size_t files_with[PERFLOOM_MAX_EVENTS];
	struct event_models {
		const char *first, *other; /* of the runs with the event; `other` if one differs */
		bool may_be_simulated;
	} models[PERFLOOM_MAX_EVENTS];
	PL_MAP(struct host_count {
		struct {
			uint64_t host, event;
		} key;
		bool is_set;
		uint64_t most; /* of the ranks on that host, for an event of whole CPUs */
	})
	host_counts;
	struct pl_sampling_record sampling;
	bool mixes_modes; /* Some files leave the kernel out, and some do not. */
};

/* Turns the texts of a row into copies that last as long as the merge. */
static int keep_texts(struct merge *m, enum pl_table_id table, const void *record)
{
	pl_for_each_column(column, &pl_schema[table]) {
		const char **text = pl_member(record, column);

		if (column->type != PL_SQL_TEXT)
			continue;

		uint32_t id = pl_names_add(&m->texts, *text, strlen(*text));

		if (!id)
			return -ENOMEM;
		*text = pl_names_text(&m->texts, id);
	}
	return 0;
}

/* When one rank fails, the launcher ends the others, which may pass that on as an exit status. */
static enum blame blame_for(const struct pl_run_record *run)
{
	uint64_t signal = run->signal != PERFLOOM_UNKNOWN ? run->signal : run->exit_code - 128;

	if (run->signal == PERFLOOM_UNKNOWN &&
	    (!run->exit_code || run->exit_code == PERFLOOM_UNKNOWN))
		return run->exit_code ? NOT_KNOWN : SUCCEEDED;
	switch (signal) {
	case SIGTERM:
	case SIGINT:
	case SIGHUP:
	case SIGPIPE:
		return TOLD_TO_END;
	case SIGSEGV:
	case SIGBUS:
	case SIGFPE:
	case SIGILL:
		return CRASHED;
	default:
		return FAILED;
	}
}

/* Of the ranks that are most to blame, the first to end gives the job its status. */
static int add_run(struct merge *m, const struct pl_run_record *run, uint64_t rank)
{
	struct culprit own = { blame_for(run), rank, run->started_unix_ns + run->wall_ns };

	if (!m->index) {
		m->run = *run;
		PL_TRY(keep_texts(m, PL_ROW(run, &m->run)));
	}
	if (own.blame > m->culprit.blame ||
	    (own.blame == m->culprit.blame && own.end_unix_ns < m->culprit.end_unix_ns)) {
		m->culprit = own;
		m->run.exit_code = run->exit_code;
		m->run.signal = run->signal;
	}
	m->run.finished &= run->finished;
	m->end_unix_ns = pl_max(m->end_unix_ns, own.end_unix_ns);
	return pl_names_add(&m->hosts, run->host, strlen(run->host)) ? 0 : -ENOMEM;
}

/*
 * The ranks on one host have all counted the same sockets, each while it ran. The highest count
 * stands for the host, so this leaves in `total` only what it adds to those of the others.
 */
static int count_host_once(struct merge *m, const char *host, size_t event, struct pl_figure *total)
{
	uint32_t host_id = pl_names_add(&m->hosts, host, strlen(host));
	struct host_count *count = host_id ? pl_map_get(&m->host_counts, { host_id, event }) : NULL;

	if (!count)
		return -ENOMEM;
	if (count->is_set)
		total->quality = pl_worse(total->quality, PERFLOOM_ESTIMATED);
	total->value = pl_minus(total->value, count->most);
	count->most += total->value;
	count->is_set = true;
	return 0;
}

/*
 * Of the counts that --exact takes, which are all of user mode, the simulated are the estimates. A
 * partial count no longer tells, and so is treated as one of them.
 */
static int check_model(struct merge *m, const struct pl_run_record *run,
		       const struct pl_event_record *event, struct event_models *models)
{
	uint32_t id = pl_names_add(&m->texts, run->model, strlen(run->model));

	if (!id)
		return -ENOMEM;

	const char *model = pl_names_text(&m->texts, id);

	models->first = models->first ?: model;
	if (model != models->first)
		models->other = model;
	if (*model && event->user_only && !*event->unit && pl_known(event->total) &&
	    event->total.quality >= PERFLOOM_ESTIMATED) {
		models->may_be_simulated = true;
		m->run.model = model;
	}
	if (!models->may_be_simulated || !models->other)
		return 0;
	return pl_fail(
		EINVAL,
		"the counts of %s do not add up, as the profiles up to '%s' have different models. One: %s. Another: %s",
		event->name, m->files.items[m->index],
		*models->first ? models->first : "not simulated",
		*models->other ? models->other : "not simulated");
}

/* Events are numbered in the order of their first appearance, as the copier numbers them. */
static int add_event(struct merge *m, const struct pl_run_record *run, struct pl_event_record event)
{
	size_t i = 0;

	while (i < m->events.count && strcmp(m->events.items[i].name, event.name) != 0)
		i++;
	if (i == PERFLOOM_MAX_EVENTS)
		return pl_fail(E2BIG, "the profiles have more than %d events in all",
			       PERFLOOM_MAX_EVENTS);
	PL_TRY(check_model(m, run, &event, &m->models[i]));
	m->files_with[i]++;
	if (event.of_cpus && m->has_own_ranks && pl_known(event.total))
		PL_TRY(count_host_once(m, run->host, i, &event.total));
	if (i == m->events.count) {
		event.id = i + 1;
		PL_TRY(keep_texts(m, PL_ROW(event, &event)));
		return pl_vec_push(&m->events, event);
	}

	struct pl_event_record *sum = &m->events.items[i];

	sum->total = pl_figure_add(sum->total, event.total);
	if (sum->user_only != event.user_only) {
		m->mixes_modes = true;
		sum->user_only = false;
		sum->total.quality = PERFLOOM_PARTIAL;
	}
	return 0;
}

static int add_sampling(struct merge *m, const struct pl_sampling_record *sampling)
{
	struct pl_sampling_record *sum = &m->sampling;

	if (!sampling->event)
		return 0;
	if (!sum->event) {
		*sum = *sampling;
		return keep_texts(m, PL_ROW(sampling, sum));
	}
	if (strcmp(sum->event, sampling->event) != 0 ||
	    !strcmp(sum->sampler, "exact") != !strcmp(sampling->sampler, "exact"))
		return pl_fail(
			EINVAL,
			"'%s' was sampled on %s (%s), and an earlier profile on %s (%s); they do not add up",
			m->files.items[m->index], sampling->event, sampling->sampler, sum->event,
			sum->sampler);
	if (sum->period != sampling->period)
		sum->period = 0;
	m->mixes_modes |= sum->user_only != sampling->user_only;
	sum->user_only &= sampling->user_only;
	sum->count += sampling->count;
	sum->cut += sampling->cut;
	sum->slice_ns =
		sum->slice_ns && sampling->slice_ns ? pl_max(sum->slice_ns, sampling->slice_ns) : 0;
	sum->thinned |= sampling->thinned;
	sum->has_regions &= sampling->has_regions;
	sum->has_waits &= sampling->has_waits;
	sum->has_callers &= sampling->has_callers;
	return 0;
}

static int add_note(struct merge *m, const struct pl_note_record *note)
{
	uint32_t name = pl_names_add(&m->texts, note->topic, strlen(note->topic));
	struct topic *topic = name ? pl_map_get(&m->topics, name) : NULL;

	if (!topic)
		return -ENOMEM;
	if (!topic->nr_files) {
		*topic = (struct topic){ name, *note, m->index, m->index, 1 };
		return keep_texts(m, PL_ROW(note, &topic->note));
	}
	topic->nr_files += topic->last_file != m->index;
	topic->last_file = m->index;
	if (topic->note.count != PERFLOOM_UNKNOWN)
		topic->note.count = note->count == PERFLOOM_UNKNOWN ?
					    PERFLOOM_UNKNOWN :
					    topic->note.count + note->count;
	return 0;
}

static int survey(struct merge *m, struct pl_profile *from)
{
	return pl_job_add(&m->members, m->files.items[m->index], &from->overview.run);
}

/*
 * What an earlier job has left in the folder is left out. Files that the user has picked all count.
 */
static void choose_files(struct merge *m)
{
	m->has_own_ranks = pl_job_sort_out(&m->members);
	if (m->has_own_ranks && m->is_whole_job) {
		m->earlier = pl_job_earlier_ranks(&m->members);
		m->files.count = 0;
	} else if (m->has_own_ranks) {
		m->has_own_ranks = !pl_job_earlier_ranks(&m->members).count;
	}
	if (m->has_own_ranks)
		m->missing = pl_job_missing_ranks(&m->members);
	pl_vec_for_each(member, &m->members) {
		if (m->earlier.count && member->is_of_earlier_job)
			continue;
		if (m->has_own_ranks && m->is_whole_job)
			m->files.items[m->files.count++] = member->path;
		m->start_unix_ns = pl_min(m->start_unix_ns, member->start_unix_ns);
	}
}

static void add_readers(struct merge *m, struct pl_readers readers)
{
	if (!m->index)
		m->readers = readers;
	m->readers = pl_readers_of_both(m->readers, readers);
}

static int absorb(struct merge *m, struct pl_profile *from)
{
	const struct pl_overview *overview = &from->overview;
	uint64_t rank = m->has_own_ranks ? overview->run.rank : m->index;

	add_readers(m, overview->readers);
	PL_TRY(add_run(m, &overview->run, rank));
	PL_TRY(add_sampling(m, &overview->sampling));
	pl_vec_for_each(event, &overview->events)
		PL_TRY(add_event(m, &overview->run, *event));
	pl_vec_for_each(note, &overview->notes)
		PL_TRY(add_note(m, note));
	return pl_copy_profile(m->copier, from, rank,
			       pl_minus(overview->run.started_unix_ns, m->start_unix_ns));
}

static int each_file(struct merge *m, int (*visit)(struct merge *, struct pl_profile *))
{
	for (m->index = 0; m->index < m->files.count; m->index++) {
		pl_autoprofile struct pl_profile *from = NULL;

		pl_progress("merging", m->index + (m->to ? m->files.count : 0), 2 * m->files.count);
		PL_TRY(pl_profile_open(m->files.items[m->index], &from));
		PL_TRY(visit(m, from));
	}
	return 0;
}

static void put_remark(const struct merge *m, const char *topic, const char *text)
{
	pl_profile_put(m->to, PL_ROW(note, &(pl_note_row){ topic, false, PERFLOOM_UNKNOWN, text }));
}

static void put_rank_notes(const struct merge *m)
{
	char text[512];

	if (m->earlier.count) {
		snprintf(
			text, sizeof(text),
			m->earlier.count == 1 ?
				"The profile of rank %s is from an earlier job, and is left out." :
				"The profiles of ranks %s are from an earlier job, and are left out.",
			m->earlier.text);
		put_remark(m, "earlier-job", text);
	}
	if (m->missing.count) {
		snprintf(text, sizeof(text),
			 m->missing.count == 1 ? "Rank %s of the job is missing." :
						 "Ranks %s of the job are missing.",
			 m->missing.text);
		pl_profile_put(m->to, PL_ROW(note, &(pl_note_row){ "missing-ranks", true,
								   m->missing.count, text }));
	}
}

static void put_notes(const struct merge *m)
{
	char text[2048];

	pl_vec_for_each(topic, &m->topics) {
		struct pl_note_record note = topic->note;

		snprintf(text, sizeof(text), "In %zu of %zu profiles, such as %s: %s",
			 topic->nr_files, m->files.count,
			 basename(m->files.items[topic->first_file]), note.text);
		note.text = text;
		pl_profile_put(m->to, PL_ROW(note, &note));
	}
	put_rank_notes(m);
	if (m->mixes_modes)
		put_remark(m, "modes",
			   "Some of the profiles count user mode only, and others the kernel too.");
	if (!m->has_own_ranks)
		put_remark(
			m, "ranks",
			"The profiles are not the ranks of one job, so they are numbered from 0 in their order.");
}

static void put_overview(struct merge *m)
{
	char hosts[32];
	struct pl_run_record run = m->run;

	snprintf(hosts, sizeof(hosts), "%zu hosts", pl_names_count(&m->hosts));
	run.host = pl_names_count(&m->hosts) > 1 ? hosts : run.host;
	run.started_unix_ns = m->start_unix_ns;
	run.wall_ns = m->end_unix_ns - m->start_unix_ns;
	run.rank = PERFLOOM_UNKNOWN;
	pl_profile_put(m->to, PL_ROW(run, &run));
	pl_vec_for_each(event, &m->events) {
		if (m->files_with[event->id - 1] < m->files.count ||
		    (m->is_whole_job && m->missing.count))
			event->total.quality = PERFLOOM_PARTIAL;
		pl_profile_put(m->to, PL_ROW(event, event));
	}
	if (m->sampling.event)
		pl_profile_put(m->to, PL_ROW(sampling, &m->sampling));
	put_notes(m);
}

static int merge_files(struct merge *m, struct pl_window window)
{
	PL_TRY(pl_vec_append(&m->files, m->found.items, m->found.count));
	PL_TRY(each_file(m, survey));
	choose_files(m);
	PL_TRY(pl_profile_create(&m->to));
	m->to->overview.window = window;
	m->copier = pl_copier_create(m->to);
	if (!m->copier)
		return pl_fail_memory();
	PL_TRY(each_file(m, absorb));
	put_overview(m);
	PL_TRY(pl_profile_finish(m->to));
	m->to->overview.readers = m->readers;
	if (m->culprit.blame >= TOLD_TO_END)
		m->to->overview.failed_rank = m->culprit.rank;
	return 0;
}

static void end_merge(struct merge *m)
{
	pl_progress_end();
	pl_copier_destroy(m->copier);
	pl_profile_close(m->to);
	pl_strings_free(&m->found);
	pl_vec_free(&m->members);
	pl_vec_free(&m->files);
	pl_vec_free(&m->events);
	pl_names_free(&m->texts);
	pl_names_free(&m->hosts);
	pl_map_free(&m->topics);
	pl_map_free(&m->host_counts);
}

/* One rank's file needs no merge, unless it stands for a job whose other ranks are missing. */
static bool lacks_company(const struct merge *m)
{
	const struct pl_run_record *run = &m->to->overview.run;

	return m->is_whole_job && run->job_size != PERFLOOM_UNKNOWN && run->job_size > 1;
}

int pl_profile_open_all(char *const *paths, size_t count, bool is_whole_job,
			struct pl_window window, struct pl_profile **profile)
{
	pl_cleanup(end_merge) struct merge m = { .start_unix_ns = UINT64_MAX };
	struct stat status;

	m.is_whole_job = is_whole_job ||
			 (count == 1 && stat(*paths, &status) == 0 && S_ISDIR(status.st_mode));
	PL_TRY(pl_find_profiles(paths, count, &m.found));
	pl_progress_begin();
	if (m.found.count == 1)
		PL_TRY(pl_profile_open(m.found.items[0], &m.to));
	if (m.to && lacks_company(&m))
		pl_profile_close(pl_steal(&m.to));
	if (!m.to)
		PL_TRY(merge_files(&m, window));
	m.to->overview.window = window;
	*profile = pl_steal(&m.to);
	return 0;
}

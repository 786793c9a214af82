/*
 * A first pass over the files finds their ranks and the earliest start. A second sums up their
 * small tables and copies the others. A job that still runs may replace a file between the two, so
 * all that can change is taken in the second.
 */
#include "profile/merge.h"

#include <stdio.h>

#include "base/error.h"
#include "base/names.h"
#include "base/progress.h"
#include "profile/build.h"
#include "profile/copy.h"
#include "profile/files.h"

/* All notes on one topic. */
struct topic {
	uint32_t key; /* the id of its name among the merge's texts */
	struct pl_note_record note;
	size_t first_file, last_file, nr_files;
};

struct merge {
	pl_strings files;
	size_t index; /* of the file in hand */
	struct pl_profile *to;
	struct pl_copier *copier;

	uint64_t start_unix_ns, end_unix_ns;
	struct pl_names texts, hosts;
	PL_MAP(struct { uint64_t key; }) ranks;
	PL_MAP(struct topic) topics;
	struct pl_run_record run;
	pl_event_records events;
	size_t files_with[PERFLOOM_MAX_EVENTS];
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

static bool has_failed(const struct pl_run_record *run)
{
	return run->signal != PERFLOOM_UNKNOWN ||
	       (run->exit_code != 0 && run->exit_code != PERFLOOM_UNKNOWN);
}

/* The first rank to fail speaks for the job, or else one whose status is unknown. */
static int add_run(struct merge *m, const struct pl_run_record *run)
{
	if (!m->index) {
		m->run = *run;
		PL_TRY(keep_texts(m, PL_ROW(run, &m->run)));
	}
	if (!has_failed(&m->run) && run->exit_code != 0) {
		m->run.exit_code = run->exit_code;
		m->run.signal = run->signal;
	}
	m->run.finished &= run->finished;
	m->end_unix_ns = pl_max(m->end_unix_ns, run->started_unix_ns + run->wall_ns);
	return pl_names_add(&m->hosts, run->host, strlen(run->host)) ? 0 : -ENOMEM;
}

/* Events are numbered in the order of their first appearance, as the copier numbers them. */
static int add_event(struct merge *m, struct pl_event_record event)
{
	size_t i = 0;

	while (i < m->events.count && strcmp(m->events.items[i].name, event.name) != 0)
		i++;
	if (i == PERFLOOM_MAX_EVENTS)
		return pl_fail(E2BIG, "the profiles have more than %d events in all",
			       PERFLOOM_MAX_EVENTS);
	m->files_with[i]++;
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
	const struct pl_run_record *run = &from->overview.run;

	m->start_unix_ns = pl_min(m->start_unix_ns, run->started_unix_ns);
	return run->rank == PERFLOOM_UNKNOWN || pl_map_get(&m->ranks, run->rank) ? 0 : -ENOMEM;
}

static bool has_own_ranks(const struct merge *m)
{
	return m->ranks.count == m->files.count;
}

static int absorb(struct merge *m, struct pl_profile *from)
{
	const struct pl_overview *overview = &from->overview;

	PL_TRY(add_run(m, &overview->run));
	PL_TRY(add_sampling(m, &overview->sampling));
	pl_vec_for_each(event, &overview->events)
		PL_TRY(add_event(m, *event));
	pl_vec_for_each(note, &overview->notes)
		PL_TRY(add_note(m, note));
	return pl_copy_profile(m->copier, from, has_own_ranks(m) ? overview->run.rank : m->index,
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
	if (m->mixes_modes)
		put_remark(m, "modes",
			   "Some of the profiles count user mode only, and others the kernel too.");
	if (!has_own_ranks(m))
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
		if (m->files_with[event->id - 1] < m->files.count)
			event->total.quality = PERFLOOM_PARTIAL;
		pl_profile_put(m->to, PL_ROW(event, event));
	}
	if (m->sampling.event)
		pl_profile_put(m->to, PL_ROW(sampling, &m->sampling));
	put_notes(m);
}

static int merge_files(struct merge *m, struct pl_window window)
{
	PL_TRY(each_file(m, survey));
	PL_TRY(pl_profile_create(&m->to));
	m->to->overview.window = window;
	m->copier = pl_copier_create(m->to);
	if (!m->copier)
		return pl_fail_memory();
	PL_TRY(each_file(m, absorb));
	put_overview(m);
	return pl_profile_finish(m->to);
}

static void end_merge(struct merge *m)
{
	pl_progress_end();
	pl_copier_destroy(m->copier);
	pl_profile_close(m->to);
	pl_strings_free(&m->files);
	pl_vec_free(&m->events);
	pl_names_free(&m->texts);
	pl_names_free(&m->hosts);
	pl_map_free(&m->ranks);
	pl_map_free(&m->topics);
}

int pl_profile_open_all(char *const *paths, size_t count, struct pl_window window,
			struct pl_profile **profile)
{
	pl_cleanup(end_merge) struct merge m = { .start_unix_ns = UINT64_MAX };

	PL_TRY(pl_find_profiles(paths, count, &m.files));
	pl_progress_begin();
	PL_TRY(m.files.count == 1 ? pl_profile_open(m.files.items[0], &m.to) :
				    merge_files(&m, window));
	m.to->overview.window = window;
	*profile = pl_steal(&m.to);
	return 0;
}

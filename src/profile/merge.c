/* A first pass over the files sums up their small tables, and a second copies the large ones. */
#include "profile/merge.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/paths.h"
#include "base/progress.h"
#include "profile/copy.h"
#include "profile/files.h"
#include "profile/samples.h"

/* All notes on one topic. */
struct topic {
	struct pl_note_record note;
	const char *file; /* the first that has it */
	size_t nr_files, last_file;
};

struct merge {
	pl_file_list files;
	size_t index; /* of the file in hand */
	struct pl_paths texts;
	struct pl_paths hosts, ranks, topics;
	struct pl_run_record run;
	uint64_t end_unix_ns;
	pl_event_records events;
	size_t files_with[PERFLOOM_MAX_EVENTS];
	struct pl_sampling_record sampling;
	bool mixes_modes; /* some files leave the kernel out, and some do not */
	bool out_of_memory;
};

/* A copy that lasts as long as the merge. */
static const char *keep(struct merge *m, const char *text)
{
	const struct pl_path *path = pl_paths_add(&m->texts, 0, text, strlen(text));

	m->out_of_memory |= !path;
	return path ? path->name : "";
}

/* The first rank to fail speaks for the job. */
static void add_run(struct merge *m, const struct pl_run_record *run)
{
	struct pl_run_record *sum = &m->run;

	if (!m->index) {
		*sum = *run;
		sum->command = keep(m, run->command);
		sum->host = keep(m, run->host);
		sum->kernel = keep(m, run->kernel);
		sum->version = keep(m, run->version);
		sum->method = keep(m, run->method);
	}
	if (sum->exit_code == 0) {
		sum->exit_code = run->exit_code;
		sum->signal = run->signal;
	}
	sum->started_unix_ns = pl_min(sum->started_unix_ns, run->started_unix_ns);
	m->end_unix_ns = pl_max(m->end_unix_ns, run->started_unix_ns + run->wall_ns);
	m->out_of_memory |= !pl_paths_add(&m->hosts, 0, run->host, strlen(run->host));
	if (run->rank != PERFLOOM_UNKNOWN)
		m->out_of_memory |=
			!pl_paths_add(&m->ranks, 0, (const char *)&run->rank, sizeof(run->rank));
}

static int add_event(struct merge *m, const struct pl_event_record *event)
{
	size_t i = 0;

	while (i < m->events.count && strcmp(m->events.items[i].name, event->name) != 0)
		i++;
	if (i == PERFLOOM_MAX_EVENTS)
		return pl_fail(E2BIG, "the profiles have more than %d events in all",
			       PERFLOOM_MAX_EVENTS);
	m->files_with[i]++;
	if (i == m->events.count)
		return pl_vec_push(&m->events, (struct pl_event_record){
						       keep(m, event->name), keep(m, event->unit),
						       event->user_only, event->total });

	struct pl_event_record *sum = &m->events.items[i];

	sum->total = pl_figure_add(sum->total, event->total);
	if (sum->user_only != event->user_only) {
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
	if (!sum->event)
		*sum = (struct pl_sampling_record){ keep(m, sampling->event),
						    keep(m, sampling->unit),
						    keep(m, sampling->sampler), sampling->period,
						    sampling->user_only };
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
	return 0;
}

static int add_note(struct merge *m, const struct pl_note_record *note)
{
	struct pl_path *path = pl_paths_add(&m->topics, 0, note->topic, strlen(note->topic));

	if (!path)
		return -ENOMEM;

	struct topic *topic = path->data;

	if (!topic->nr_files)
		*topic = (struct topic){ { path->name, note->is_loss, 0, keep(m, note->text) },
					 m->files.items[m->index],
					 1,
					 m->index };
	topic->nr_files += topic->last_file != m->index;
	topic->last_file = m->index;
	if (topic->note.count != PERFLOOM_UNKNOWN)
		topic->note.count = note->count == PERFLOOM_UNKNOWN ?
					    PERFLOOM_UNKNOWN :
					    topic->note.count + note->count;
	return 0;
}

static int survey(struct merge *m, struct pl_profile *from, void *unused)
{
	const struct pl_overview *overview = pl_profile_overview(from);
	int err = add_sampling(m, &overview->sampling);

	add_run(m, &overview->run);
	pl_vec_for_each(event, &overview->events)
		if (!err)
			err = add_event(m, event);
	pl_vec_for_each(note, &overview->notes)
		if (!err)
			err = add_note(m, note);
	return err || !m->out_of_memory ? err : pl_fail_memory();
}

static bool has_own_ranks(const struct merge *m)
{
	return m->ranks.nodes.count == m->files.count;
}

static int copy(struct merge *m, struct pl_profile *from, void *copier)
{
	const struct pl_run_record *run = &pl_profile_overview(from)->run;

	return pl_copy_profile(copier, from, has_own_ranks(m) ? run->rank : m->index,
			       run->started_unix_ns - m->run.started_unix_ns);
}

static int each_file(struct merge *m, int (*visit)(struct merge *, struct pl_profile *, void *),
		     void *data)
{
	int err = 0;

	for (m->index = 0; !err && m->index < m->files.count; m->index++) {
		struct pl_profile *from = NULL;

		pl_progress("merging", m->index + (data ? m->files.count : 0), 2 * m->files.count);
		err = pl_profile_open(m->files.items[m->index], &from);
		if (!err)
			err = visit(m, from, data);
		pl_profile_close(from);
	}
	return err;
}

static void store_notes(const struct merge *m, struct pl_profile *to)
{
	char text[2048];

	pl_vec_for_each(path, &m->topics.nodes) {
		const struct topic *topic = (*path)->data;
		struct pl_note_record note = topic->note;

		snprintf(text, sizeof(text), "In %zu of %zu profiles, such as %s: %s",
			 topic->nr_files, m->files.count, basename(topic->file), note.text);
		note.text = text;
		pl_profile_add_note(to, &note);
	}
	if (m->mixes_modes)
		pl_profile_add_note(
			to,
			&(struct pl_note_record){
				"modes", false, PERFLOOM_UNKNOWN,
				"Some of the profiles count user mode only, and others the kernel too." });
	if (!has_own_ranks(m))
		pl_profile_add_note(
			to,
			&(struct pl_note_record){
				"ranks", false, PERFLOOM_UNKNOWN,
				"The profiles are not the ranks of one job, so they are numbered from 0 in their order." });
}

static void store_overview(struct merge *m, struct pl_profile *to)
{
	char hosts[32];
	struct pl_run_record run = m->run;

	snprintf(hosts, sizeof(hosts), "%zu hosts", m->hosts.nodes.count);
	run.host = m->hosts.nodes.count > 1 ? hosts : run.host;
	run.wall_ns = m->end_unix_ns - run.started_unix_ns;
	run.rank = PERFLOOM_UNKNOWN;
	pl_profile_add_run(to, &run);
	for (size_t i = 0; i < m->events.count; i++) {
		if (m->files_with[i] < m->files.count)
			m->events.items[i].total.quality = PERFLOOM_PARTIAL;
		pl_profile_add_event(to, &m->events.items[i]);
	}
	if (m->sampling.event)
		pl_profile_add_sampling(to, &m->sampling);
	store_notes(m, to);
}

static int merge(struct merge *m, struct pl_profile **result)
{
	struct pl_profile *to = NULL;
	int err = each_file(m, survey, NULL);

	if (!err)
		err = pl_profile_create(&to);
	if (err)
		return err;
	store_overview(m, to);

	struct pl_copier *copier = pl_copier_create(to, &m->events);

	err = copier ? each_file(m, copy, copier) : pl_fail_memory();
	pl_copier_destroy(copier);
	if (!err)
		err = pl_profile_finish(to);
	if (err)
		pl_profile_close(to);
	else
		*result = to;
	return err;
}

int pl_profile_open_all(char *const *paths, size_t count, struct pl_profile **profile)
{
	struct merge m = { .topics.data_size = sizeof(struct topic) };
	int err = pl_find_profiles(paths, count, &m.files);

	pl_progress_begin();
	if (!err)
		err = m.files.count == 1 ? pl_profile_open(m.files.items[0], profile) :
					   merge(&m, profile);
	pl_progress_end();
	pl_file_list_free(&m.files);
	pl_vec_free(&m.events);
	pl_paths_free(&m.texts);
	pl_paths_free(&m.hosts);
	pl_paths_free(&m.ranks);
	pl_paths_free(&m.topics);
	return err;
}

/* The overview of a profile, and its processes and threads. */
#include <stdio.h>

#include "base/error.h"
#include "profile/database.h"
#include "profile/regions.h"
#include "profile/secrets.h"

#define MOST_METRICS 64
#define MOST_GPU_COUNTERS 256

static int find_last_ids(struct pl_profile *profile)
{
	for (int id = 0; id < PL_NR_TABLES; id++) {
		const struct pl_schema_table *table = &pl_schema[id];
		char sql[64];

		if (table->since > profile->version || !pl_id_column(table))
			continue;
		snprintf(sql, sizeof(sql), "SELECT max(0, max(rowid)) FROM %s", table->name);
		PL_TRY(pl_profile_ask(profile, sql, &profile->last_ids[id]));
	}
	return 0;
}

/* The program knows only the names of its regions' events. The run's own say the rest. */
static void complete_region_events(struct pl_overview *overview)
{
	pl_vec_for_each(of_regions, &overview->region_events) {
		pl_vec_for_each(event, &overview->events) {
			if (strcmp(of_regions->name, event->name) == 0) {
				of_regions->unit = event->unit;
				of_regions->of_cpus = event->of_cpus;
			}
		}
	}
}

int pl_profile_load_overview(struct pl_profile *profile)
{
	struct pl_overview *overview = &profile->overview;
	pl_autovec PL_VEC(struct pl_run_record) runs = { 0 };
	pl_autovec PL_VEC(struct pl_sampling_record) samplings = { 0 };

	PL_TRY(find_last_ids(profile));
	PL_TRY(pl_profile_load(profile, run, &runs));
	PL_TRY(pl_profile_load(profile, sampling, &samplings));
	PL_TRY(pl_profile_load(profile, event, &overview->events));
	PL_TRY(pl_profile_load(profile, region_event, &overview->region_events));
	PL_TRY(pl_profile_load(profile, metric, &overview->metrics));
	PL_TRY(pl_profile_load(profile, gpu_counter, &overview->gpu_counters));
	PL_TRY(pl_profile_load(profile, note, &overview->notes));
	if (!runs.count || !overview->events.count)
		return pl_fail(EINVAL, "%s is damaged: it holds no run", profile->path);
	if (overview->events.count > PERFLOOM_MAX_EVENTS ||
	    overview->region_events.count > PL_MAX_REGION_EVENTS ||
	    overview->metrics.count > MOST_METRICS ||
	    overview->gpu_counters.count > MOST_GPU_COUNTERS)
		return pl_fail(E2BIG,
			       "%s has more events, metrics or GPU counters than perfloom can show",
			       profile->path ?: "the merged profile");
	complete_region_events(overview);
	overview->run = runs.items[0];
	/* An earlier release may have stored secrets that this one knows to mask. */
	overview->run.command = pl_mask_line(overview->run.command);
	PL_TRY(pl_strings_add(&profile->strings, (char *)overview->run.command));
	overview->failed_rank = PERFLOOM_UNKNOWN;
	if (samplings.count)
		overview->sampling = samplings.items[0];
	profile->stored_event = overview->sampling.event;
	overview->nr_processes = profile->last_ids[PL_TABLE_process];
	overview->nr_threads = profile->last_ids[PL_TABLE_thread];
	overview->nr_kernels = profile->last_ids[PL_TABLE_kernel];
	overview->nr_devices = profile->last_ids[PL_TABLE_device];
	overview->has_copies = profile->last_ids[PL_TABLE_copy];
	overview->has_gpu_waits = profile->last_ids[PL_TABLE_gpu_wait];
	overview->nr_gpu_rows = profile->last_ids[PL_TABLE_dispatch] +
				profile->last_ids[PL_TABLE_copy] +
				profile->last_ids[PL_TABLE_gpu_wait];
	overview->has_spans = profile->last_ids[PL_TABLE_span];
	return pl_profile_ask(profile, "SELECT count(DISTINCT rank) FROM process",
			      &overview->nr_ranks);
}

const struct pl_overview *pl_profile_overview(const struct pl_profile *profile)
{
	return &profile->overview;
}

int pl_profile_load_labels(struct pl_profile *profile)
{
	if (profile->has_labels)
		return 0;
	PL_TRY(pl_profile_load(profile, process, &profile->processes));
	PL_TRY(pl_profile_load(profile, thread, &profile->threads));
	PL_TRY(pl_profile_load(profile, region, &profile->regions));
	PL_TRY(pl_profile_load(profile, kernel, &profile->kernels));
	PL_TRY(pl_profile_load(profile, device, &profile->devices));
	pl_vec_for_each(thread, &profile->threads)
		profile->processes.items[thread->process_id - 1].nr_threads++;
	profile->has_labels = true;
	return 0;
}

struct pl_thread_label pl_label_of_thread(const struct pl_profile *profile, uint64_t thread_id)
{
	const struct pl_task_record *thread = &profile->threads.items[thread_id - 1];
	const struct pl_task_record *process = &profile->processes.items[thread->process_id - 1];

	return (struct pl_thread_label){ process->id,  process->pid,  thread->tid,  process->name,
					 thread->name, process->rank, process->host };
}

struct task_walk {
	enum pl_task_kind kind;
	pl_task_visitor *visit;
	void *data;
};

static int take_count(struct pl_profile *profile, void *record, void *figures)
{
	const struct pl_count_record *count = record;

	((struct pl_figure *)figures)[count->event_id - 1] = count->figure;
	return 0;
}

static int visit_task(struct pl_profile *profile, void *record, void *data)
{
	const struct task_walk *walk = data;
	struct pl_task_record *task = record;
	struct pl_figure figures[PERFLOOM_MAX_EVENTS];
	bool is_thread = walk->kind == PL_THREADS;
	const struct pl_task_record *process =
		&profile->processes.items[(is_thread ? task->process_id : task->id) - 1];

	for (size_t i = 0; i < profile->overview.events.count; i++)
		figures[i] = PL_NO_FIGURE;
	PL_TRY(pl_profile_look_up(profile,
				  is_thread ? PL_TABLE_thread_count : PL_TABLE_process_count,
				  task->id, take_count, figures));
	task->process_id = process->id;
	task->pid = process->pid;
	task->ppid = process->ppid;
	task->tid = is_thread ? task->tid : PERFLOOM_UNKNOWN;
	task->rank = process->rank;
	task->host = process->host;
	task->nr_threads = is_thread ? 1 : process->nr_threads;
	task->figures = figures;
	return walk->visit(task, walk->data);
}

#define BUSIEST_FIRST(table) \
	"LEFT JOIN " table "_count ON " table "_id = id AND event_id = :key ORDER BY value DESC, id"

int pl_profile_each_task(struct pl_profile *profile, enum pl_task_kind kind, size_t rank_by,
			 pl_task_visitor *visit, void *data)
{
	bool threads = kind == PL_THREADS;

	PL_TRY(pl_profile_load_labels(profile));
	return pl_profile_each_row(profile, threads ? PL_TABLE_thread : PL_TABLE_process,
				   threads ? BUSIEST_FIRST("thread") : BUSIEST_FIRST("process"),
				   rank_by + 1, visit_task,
				   &(struct task_walk){ kind, visit, data });
}

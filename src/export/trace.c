/* A profile as a timeline for Perfetto or Chrome: which tracks there are, and what goes on them. */
#include <inttypes.h>

#include "export/export.h"
#include "export/trace_events.h"
#include "export/trace_lanes.h"
#include "export/trace_stacks.h"
#include "profile/dispatches.h"
#include "profile/gpu_times.h"
#include "views/filter.h"
#include "views/human.h"
#include "views/window.h"

/* Linux never gives a pid as high as this. */
#define FIRST_MADE_UP_ID 5000000

struct traced_thread {
	struct pl_trace_track track;
	uint64_t start_ns, end_ns;
	char *name;   /* NULL if the thread does not pass the filter. */
	uint64_t tid; /* The kernel's, which the track may not have. */
};

struct traced_queue {
	struct {
		uint64_t pid, device_id, queue, of_copies;
	} key;
	pl_lane_list lanes;
};

/* Maps a task's id to the pid or tid that it has in the trace. */
typedef PL_MAP(struct {
	uint64_t key;
	uint64_t in_trace;
}) trace_id_map;

struct tracing {
	struct pl_trace_file file;
	const struct pl_overview *overview;
	const struct pl_filter *filter;
	struct pl_region_list regions;
	uint64_t nr_made_up, last_arrow_id;
	trace_id_map pids, tids; /* The keys are the kernel's ids that have been seen. */
	trace_id_map processes;	 /* The keys are the profile's ids. */
	PL_MAP(struct traced_queue) queues;
	struct traced_thread *threads; /* Indexed by thread id, less 1. */
	struct traced_thread *spanned; /* The thread whose calls are gathered in `spans`. */
	PL_VEC(struct pl_slice) spans;
};

static void free_tracing(struct tracing *t)
{
	pl_line_free(&t->file.line);
	pl_region_list_free(&t->regions);
	pl_map_free(&t->pids);
	pl_map_free(&t->tids);
	pl_map_free(&t->processes);
	pl_vec_for_each(queue, &t->queues)
		pl_lanes_free(&queue->lanes);
	pl_map_free(&t->queues);
	for (size_t i = 0; t->threads && i < t->overview->nr_threads; i++)
		free(t->threads[i].name);
	free(t->threads);
	pl_vec_free(&t->spans);
}

/*
 * The kernel uses ids again, and a viewer would take two tasks with the same id for one. So all but
 * the first get a made-up id. Gives 0 if there is no memory.
 */
static uint64_t unique_id(struct tracing *t, trace_id_map *seen, uint64_t wanted)
{
	__auto_type id = pl_map_get(seen, wanted);

	if (!id)
		return 0;
	id->in_trace = !id->in_trace && wanted && wanted < FIRST_MADE_UP_ID ?
			       wanted :
			       FIRST_MADE_UP_ID + t->nr_made_up++;
	return id->in_trace;
}

static int trace_process(const struct pl_task_record *task, void *data)
{
	struct tracing *t = data;
	pl_autofree char *name = NULL;

	if (t->filter->pid && task->pid != t->filter->pid)
		return 0;

	uint64_t pid = unique_id(t, &t->pids, task->pid);
	__auto_type process = pl_map_get(&t->processes, task->id);

	if (!pid || !process)
		return -ENOMEM;
	process->in_trace = pid;
	if (t->overview->nr_ranks <= 1)
		return pl_trace_name(&t->file, (struct pl_trace_track){ pid }, task->name);
	if (asprintf(&name, "rank %d on %s: %s", (int)task->rank, task->host, task->name) < 0) {
		name = NULL;
		return pl_fail_memory();
	}
	return pl_trace_name(&t->file, (struct pl_trace_track){ pid }, name);
}

static int trace_thread(const struct pl_task_record *task, void *data)
{
	struct tracing *t = data;

	if (task->id - 1 >= t->overview->nr_threads ||
	    !pl_thread_passes(t->filter, task->pid, task->tid))
		return 0;

	__auto_type process = pl_map_find(&t->processes, task->process_id);
	struct traced_thread *thread = &t->threads[task->id - 1];

	*thread = (struct traced_thread){
		{ process ? process->in_trace : 0, unique_id(t, &t->tids, task->tid) },
		task->start_ns == PERFLOOM_UNKNOWN ? 0 : task->start_ns,
		task->end_ns == PERFLOOM_UNKNOWN ? t->overview->run.wall_ns : task->end_ns,
		strdup(task->name),
		task->tid,
	};
	if (!thread->track.tid || !thread->name)
		return pl_fail_memory();
	return pl_trace_name(&t->file, thread->track, thread->name);
}

/* Gives the thread of a record, or NULL if the record does not pass the filter. */
static struct traced_thread *owner_of(const struct tracing *t, uint64_t thread_id,
				      uint64_t region_id)
{
	if (thread_id - 1 >= t->overview->nr_threads || !pl_region_passes(&t->regions, region_id))
		return NULL;
	return t->threads[thread_id - 1].name ? &t->threads[thread_id - 1] : NULL;
}

/* Sets `track->tid` to the slice's lane. A new lane is named after `owner`, a thread or queue. */
static int choose_lane(struct tracing *t, pl_lane_list *lanes, const char *owner,
		       struct pl_slice slice, struct pl_trace_track *track)
{
	struct pl_lane *lane = pl_lanes_place(lanes, &t->regions, slice);
	char name[256];

	if (!lane)
		return -ENOMEM;
	track->tid = lane->tid;
	if (lane->tid)
		return 0;
	track->tid = lane->tid = FIRST_MADE_UP_ID + t->nr_made_up++;
	if (lanes->count == 1 ||
	    snprintf(name, sizeof(name), "%s, lane %zu", owner, lanes->count) >= (int)sizeof(name))
		return pl_trace_name(&t->file, *track, owner);
	return pl_trace_name(&t->file, *track, name);
}

static int compare_outer_first(const void *left, const void *right)
{
	const struct pl_slice *a = left, *b = right;

	if (a->start_ns != b->start_ns)
		return pl_compare(a->start_ns, b->start_ns);
	return a->end_ns != b->end_ns ? pl_compare(b->end_ns, a->end_ns) :
					pl_compare(a->region_id, b->region_id);
}

static int trace_gathered_spans(struct tracing *t)
{
	const struct traced_thread *thread = t->spanned;
	pl_cleanup(pl_lanes_free) pl_lane_list lanes = { 0 };

	if (!thread)
		return 0;
	PL_TRY(pl_vec_push(&lanes, (struct pl_lane){ thread->track.tid }));
	pl_vec_for_each(span, &t->spans)
		if (span->open)
			span->end_ns = thread->end_ns;
	pl_vec_sort(&t->spans, compare_outer_first);
	/* Chrome drops a slice that a rounding error makes end after its parent, so ends differ. */
	for (size_t i = t->spans.count, nr_inside = 0; i--;)
		if (t->spans.items[i].open)
			t->spans.items[i].end_ns += nr_inside++;
	pl_vec_for_each(span, &t->spans) {
		const char *name = pl_region_at(&t->regions, span->region_id)->name;
		struct pl_trace_track track = thread->track;

		PL_TRY(choose_lane(t, &lanes, thread->name, *span, &track));
		PL_TRY(pl_trace_slice(&t->file, track, "region", name, span->start_ns, span->end_ns,
				      span->open ? json_pack("{sb}", "open", true) : NULL));
	}
	t->spans.count = 0;
	return 0;
}

static int gather_span(const struct pl_span_record *span, void *data)
{
	struct tracing *t = data;
	struct traced_thread *thread = owner_of(t, span->thread_id, span->region_id);
	bool open = span->end_ns == PERFLOOM_UNKNOWN;
	struct pl_slice slice = { span->start_ns, pl_max(span->start_ns, open ? 0 : span->end_ns),
				  span->region_id, open };

	if (!thread || span->start_ns == PERFLOOM_UNKNOWN)
		return 0;
	if (thread != t->spanned)
		PL_TRY(trace_gathered_spans(t));
	t->spanned = thread;
	/* An open span ends with its thread, and must cover children timed by another clock. */
	thread->end_ns = pl_max(thread->end_ns, slice.end_ns);
	return pl_vec_push(&t->spans, slice);
}

static json_t *describe_dispatch(const struct tracing *t, const struct pl_dispatch_record *d)
{
	json_t *args = json_pack("{so s[ooo] s[ooo] ss*}", "dispatch", pl_json_number(d->id),
				 "grid", pl_json_number(d->grid[0]), pl_json_number(d->grid[1]),
				 pl_json_number(d->grid[2]), "group", pl_json_number(d->group[0]),
				 pl_json_number(d->group[1]), pl_json_number(d->group[2]), "region",
				 d->region);

	/* Jansson refuses NAN, which leaves out the counters that are unknown. */
	for (size_t i = 0; i < t->overview->gpu_counters.count; i++)
		json_object_set_new(args, t->overview->gpu_counters.items[i].name,
				    json_real(d->counters[i]));
	return args;
}

/* A kernel or a copy. */
struct gpu_work {
	uint64_t device_id, queue, launch_ns, start_ns, end_ns;
	const char *name;
	uint64_t arrow_id;
	bool is_copy;
};

#define GPU_WORK(row, ...)                                                                     \
	((struct gpu_work){ (row)->device_id, (row)->queue, (row)->launch_ns, (row)->start_ns, \
			    (row)->end_ns, __VA_ARGS__ })

/* The launch is a slice of no length, so it nests in any region on its thread's track. */
static int trace_launch(struct tracing *t, const struct traced_thread *thread, uint64_t launch_ns,
			json_t *args)
{
	if (launch_ns != PERFLOOM_UNKNOWN)
		return pl_trace_slice(&t->file, thread->track, PL_TRACE_GPU_CATEGORY, "launch",
				      launch_ns, launch_ns, args);
	json_decref(args);
	return 0;
}

/* Puts the work on its queue, if it has times. This takes over `described`. */
static int trace_work(struct tracing *t, const struct traced_thread *thread, struct gpu_work work,
		      json_t *described)
{
	json_auto_t *args = described;

	if (work.start_ns == PERFLOOM_UNKNOWN || work.end_ns == PERFLOOM_UNKNOWN)
		return 0;

	struct pl_trace_track track = thread->track;
	struct traced_queue *queue =
		pl_map_get(&t->queues, { track.pid, work.device_id, work.queue, work.is_copy });
	struct pl_slice slice = { work.start_ns, pl_max(work.start_ns, work.end_ns) };
	char name[64] = "GPU queue";

	if (!queue)
		return -ENOMEM;
	if (work.queue != PERFLOOM_UNKNOWN)
		snprintf(name, sizeof(name), "GPU queue %" PRIu64 "%s", work.queue,
			 work.is_copy ? ", copies" : "");
	PL_TRY(choose_lane(t, &queue->lanes, name, slice, &track));
	PL_TRY(pl_trace_slice(&t->file, track, PL_TRACE_GPU_CATEGORY, work.name, slice.start_ns,
			      slice.end_ns, pl_steal(&args)));
	if (work.launch_ns > work.start_ns)
		return 0;
	PL_TRY(pl_trace_arrow_end(&t->file, thread->track, false, work.arrow_id, work.launch_ns));
	return pl_trace_arrow_end(&t->file, track, true, work.arrow_id, work.start_ns);
}

static int trace_dispatch(const struct pl_dispatch_record *d, void *data)
{
	struct tracing *t = data;
	const struct traced_thread *thread = owner_of(t, d->thread_id, d->region_id);

	t->last_arrow_id = d->id;
	if (!thread)
		return 0;
	PL_TRY(trace_launch(t, thread, d->launch_ns,
			    json_pack("{ss ss ss ss}", "kernel", d->kernel, "status", d->status,
				      "backend", d->backend, "device", d->device)));
	return trace_work(t, thread, GPU_WORK(d, d->kernel, d->id), describe_dispatch(t, d));
}

static int trace_copy(const struct pl_copy_record *copy, void *data)
{
	struct tracing *t = data;
	const struct traced_thread *thread = owner_of(t, copy->thread_id, copy->region_id);
	struct pl_words name = pl_name_copy(copy->direction);

	if (!thread)
		return 0;
	PL_TRY(trace_launch(t, thread, copy->launch_ns,
			    json_pack("{ss ss ss ss}", "direction", copy->direction, "status",
				      copy->status, "backend", copy->backend, "device",
				      copy->device)));
	return trace_work(t, thread, GPU_WORK(copy, name.text, ++t->last_arrow_id, true),
			  json_pack("{ss so so ss*}", "direction", copy->direction, "bytes",
				    pl_json_number(copy->bytes), "bytes_per_second",
				    pl_json_number(copy->bytes_per_second), "region",
				    copy->region));
}

static struct pl_window life_of(uint32_t thread_id, void *data)
{
	const struct traced_thread *thread = &((struct tracing *)data)->threads[thread_id - 1];

	return (struct pl_window){ thread->start_ns, thread->end_ns };
}

/* Viewers show the made-up id of such a track, so its name has the thread's own. */
static char *name_further_track(const struct traced_thread *thread, const char *what)
{
	char *name;

	return asprintf(&name, "%s %" PRIu64 ", %s", thread->name, thread->tid, what) < 0 ? NULL :
											    name;
}

static int add_track(uint32_t thread_id, const char *what, struct pl_trace_track *track, void *data)
{
	struct tracing *t = data;
	const struct traced_thread *thread = &t->threads[thread_id - 1];
	pl_autofree char *name = name_further_track(thread, what);

	*track = (struct pl_trace_track){ thread->track.pid, FIRST_MADE_UP_ID + t->nr_made_up++ };
	return name ? pl_trace_name(&t->file, *track, name) : pl_fail_memory();
}

/* A thread is in one such call at a time, so they share a track. */
static int trace_gpu_waits(struct pl_profile *profile, struct tracing *t)
{
	pl_cleanup(pl_gpu_times_free) struct pl_gpu_times times = { 0 };
	struct pl_window window = t->overview->window;
	struct pl_trace_track track = { 0 };
	uint32_t thread_id = 0;

	PL_TRY(pl_profile_load_gpu_waits(profile, &times));
	pl_vec_for_each(wait, &times.waits) {
		if (!owner_of(t, wait->owner_id, wait->region_id) ||
		    wait->end_ns < window.from_ns ||
		    (window.to_ns && wait->start_ns >= window.to_ns))
			continue;
		if (wait->owner_id != thread_id)
			PL_TRY(add_track(wait->owner_id, "waits for a GPU", &track, t));
		thread_id = wait->owner_id;
		PL_TRY(pl_trace_slice(&t->file, track, "gpu-wait", wait->call, wait->start_ns,
				      wait->end_ns, NULL));
	}
	return 0;
}

static int trace_thread_lives(struct tracing *t)
{
	for (uint64_t id = 1; id <= t->overview->nr_threads; id++) {
		const struct traced_thread *thread = owner_of(t, id, 0);

		if (thread && thread->end_ns >= t->overview->window.from_ns &&
		    thread->start_ns <= pl_shown_end_ns(t->overview))
			PL_TRY(pl_trace_slice(&t->file, thread->track, "thread", thread->name,
					      thread->start_ns, thread->end_ns, NULL));
	}
	return t->file.nr_slices ? 0 : pl_filter_found_nothing(t->filter);
}

int pl_export_trace(struct pl_profile *profile, const struct pl_query *query, FILE *out)
{
	pl_cleanup(free_tracing) struct tracing t = { { out },
						      pl_profile_overview(profile),
						      &query->filter };

	t.threads = calloc(t.overview->nr_threads + 1, sizeof(*t.threads));
	if (!t.threads)
		return pl_fail_memory();
	PL_TRY(pl_region_list_load(profile, query->filter.region, &t.regions));
	PL_TRY(pl_trace_begin(&t.file, t.overview));
	PL_TRY(pl_profile_each_task(profile, PL_PROCESSES, 0, trace_process, &t));
	PL_TRY(pl_profile_each_task(profile, PL_THREADS, 0, trace_thread, &t));
	PL_TRY(pl_profile_each_span(profile, PL_BY_TIME, gather_span, &t));
	PL_TRY(trace_gathered_spans(&t));
	PL_TRY(pl_profile_each_dispatch(profile, PL_BY_TIME, trace_dispatch, &t));
	PL_TRY(pl_profile_each_copy(profile, PL_BY_TIME, trace_copy, &t));
	PL_TRY(trace_gpu_waits(profile, &t));
	PL_TRY(pl_trace_stacks(profile, t.filter,
			       &(struct pl_trace_threads){ life_of, add_track, &t }, &t.file));

	bool empty = !t.file.nr_slices;

	if (empty)
		PL_TRY(trace_thread_lives(&t));
	pl_trace_end(&t.file);
	return empty ? PL_EXPORT_FELL_BACK : 0;
}

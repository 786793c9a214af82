/*
 * Chrome's trace events, one to a line. Slices on one track have to nest, so a thread or a queue
 * gets as many tracks, called lanes, as it has slices that overlap in any other way.
 */
#include <inttypes.h>
#include <string.h>

#include "base/error.h"
#include "base/paths.h"
#include "export/export.h"
#include "export/stacks.h"
#include "profile/dispatches.h"
#include "views/filter.h"
#include "views/json.h"

/* No pid of Linux is as high. */
#define FIRST_MADE_UP_ID 5000000

/* Enough for whole nanoseconds in a run of eleven days. */
#define DIGITS 15

/* Chrome ties an arrow only to slices of its own category. */
#define GPU_CATEGORY "gpu"

struct track {
	uint64_t pid, tid;
};

struct thread {
	struct track track; /* zeros if it does not pass the filter */
	uint64_t start_ns, end_ns;
	char *name;
};

struct slice {
	uint64_t start_ns, end_ns;
	uint64_t region_id;
	bool open;
};

struct lane {
	struct track track;
	PL_VEC(struct slice) stack; /* those that the next slice may be inside */
};

typedef PL_VEC(struct lane) lane_list;

struct tracing {
	FILE *out;
	const struct pl_overview *overview;
	struct pl_export_source source;
	uint64_t nr_events, nr_slices, nr_made_up;
	struct pl_paths pids, tids; /* that are taken */
	struct pl_paths processes;  /* by id; the weight is the pid in the trace */
	struct pl_paths queues;	    /* the data is a lane_list */
	struct thread *threads;	    /* by id, less 1 */
	struct thread *spanned;	    /* the one whose spans are in hand */
	PL_VEC(struct slice) spans;
};

static double microseconds(uint64_t ns)
{
	return (double)ns / 1000;
}

/* Takes over `rest`, which has the members of this kind of event. */
static int put_event(struct tracing *t, const char *phase, struct track track, const char *name,
		     json_t *rest)
{
	json_auto_t *members = rest;
	json_auto_t *event = json_pack("{ss ss sI sI}", "ph", phase, "name", name, "pid",
				       (json_int_t)track.pid, "tid", (json_int_t)track.tid);

	if (json_object_update(event, members) != 0)
		return pl_fail_memory();
	fputs(t->nr_events++ ? ",\n" : "\n", t->out);
	if (json_dumpf(event, t->out, JSON_COMPACT | JSON_REAL_PRECISION(DIGITS)) != 0)
		return pl_fail_errno("cannot write the output");
	return pl_json_check();
}

static int put_name(struct tracing *t, const char *kind, struct track track, const char *name)
{
	return put_event(
		t, "M", track, kind,
		json_pack("{ss si s{ss}}", "cat", "__metadata", "ts", 0, "args", "name", name));
}

/* Takes over `args`. */
static int put_slice(struct tracing *t, struct track track, const char *category, const char *name,
		     struct slice slice, json_t *args)
{
	t->nr_slices++;
	return put_event(t, "X", track, name,
			 json_pack("{ss sf sf so}", "cat", category, "ts",
				   microseconds(slice.start_ns), "dur",
				   microseconds(pl_minus(slice.end_ns, slice.start_ns)), "args",
				   args));
}

static struct pl_path *add_number(struct pl_paths *set, uint64_t number)
{
	return pl_paths_add(set, 0, (const char *)&number, sizeof(number));
}

/*
 * The kernel uses ids again, and a viewer would take two tasks with the same id for one. Gives 0
 * if there is no memory.
 */
static uint64_t unique_id(struct tracing *t, struct pl_paths *taken, uint64_t wanted)
{
	struct pl_path *id = add_number(taken, wanted);

	if (!id)
		return 0;
	return !id->weight++ && wanted - 1 < FIRST_MADE_UP_ID - 1 ?
		       wanted :
		       FIRST_MADE_UP_ID + t->nr_made_up++;
}

static int add_process(const struct pl_task_record *task, void *data)
{
	struct tracing *t = data;

	if (t->source.filter.pid && task->pid != t->source.filter.pid)
		return 0;

	struct pl_path *process = add_number(&t->processes, task->id);

	if (!process)
		return -ENOMEM;
	process->weight = unique_id(t, &t->pids, task->pid);
	if (!process->weight)
		return pl_fail_memory();

	char name[512];

	snprintf(name, sizeof(name), "rank %d on %s: %s", (int)task->rank, task->host, task->name);
	return put_name(t, "process_name", (struct track){ process->weight },
			t->overview->nr_ranks > 1 ? name : task->name);
}

static int add_thread(const struct pl_task_record *task, void *data)
{
	struct tracing *t = data;

	if (task->id - 1 >= t->overview->nr_threads ||
	    !pl_export_has_thread(&t->source, task->pid, task->tid))
		return 0;

	const struct pl_path *process = add_number(&t->processes, task->process_id);
	struct thread *thread = &t->threads[task->id - 1];

	*thread = (struct thread){
		{ process ? process->weight : 0, unique_id(t, &t->tids, task->tid) },
		task->start_ns == PERFLOOM_UNKNOWN ? 0 : task->start_ns,
		task->end_ns == PERFLOOM_UNKNOWN ? t->overview->run.wall_ns : task->end_ns,
		strdup(task->name),
	};
	if (!process || !thread->track.tid || !thread->name)
		return pl_fail_memory();
	return put_name(t, "thread_name", thread->track, thread->name);
}

/* NULL for what does not pass the filter. */
static struct thread *owner_of(const struct tracing *t, uint64_t thread_id, uint64_t region_id)
{
	return thread_id - 1 < t->overview->nr_threads && t->threads[thread_id - 1].name &&
			       pl_export_has_region(&t->source, region_id) ?
		       &t->threads[thread_id - 1] :
		       NULL;
}

static int add_lane(struct tracing *t, lane_list *lanes, uint64_t pid, const char *owner)
{
	struct lane lane = { { pid, FIRST_MADE_UP_ID + t->nr_made_up++ } };
	char name[256];

	if (pl_vec_push(lanes, lane) != 0)
		return pl_fail_memory();
	if (lanes->count == 1 ||
	    snprintf(name, sizeof(name), "%s, lane %zu", owner, lanes->count) >= (int)sizeof(name))
		return put_name(t, "thread_name", lane.track, owner);
	return put_name(t, "thread_name", lane.track, name);
}

static void free_lanes(lane_list *lanes)
{
	pl_vec_for_each(lane, lanes)
		pl_vec_free(&lane->stack);
	pl_vec_free(lanes);
}

/* Times alone would show a region as the child of a start/stop range that happens to cover it. */
static bool encloses(const struct tracing *t, const struct slice *outer, const struct slice *inner)
{
	uint64_t id = inner->region_id;

	if (inner->end_ns > outer->end_ns)
		return false;
	while (id > outer->region_id) {
		id = t->source.regions.items[id - 1].parent_id;
		if (id == outer->region_id)
			return true;
	}
	return false;
}

/* The lane of the slice's parent, or else the first that is free, or else NULL. */
static struct lane *find_lane(const struct tracing *t, lane_list *lanes, const struct slice *slice)
{
	struct lane *vacant = NULL;

	pl_vec_for_each(lane, lanes) {
		size_t depth = lane->stack.count;

		while (depth && lane->stack.items[depth - 1].end_ns <= slice->start_ns)
			depth--;
		/* Kernels come in the order of launch, so one that has ended can still be in the
		 * way. */
		if (slice->region_id)
			lane->stack.count = depth;
		if (depth && encloses(t, &lane->stack.items[depth - 1], slice))
			return lane;
		if (!depth && !vacant)
			vacant = lane;
	}
	if (vacant)
		vacant->stack.count = 0;
	return vacant;
}

/* A slice of no region nests with nothing. */
static int place(struct tracing *t, lane_list *lanes, uint64_t pid, const char *owner,
		 struct slice slice, struct track *track)
{
	struct lane *lane = find_lane(t, lanes, &slice);

	if (!lane) {
		int err = add_lane(t, lanes, pid, owner);

		if (err)
			return err;
		lane = &lanes->items[lanes->count - 1];
	}
	*track = lane->track;
	return pl_vec_push(&lane->stack, slice);
}

static int compare_outer_first(const void *left, const void *right)
{
	const struct slice *a = left, *b = right;

	if (a->start_ns != b->start_ns)
		return pl_compare(a->start_ns, b->start_ns);
	return a->end_ns != b->end_ns ? pl_compare(b->end_ns, a->end_ns) :
					pl_compare(a->region_id, b->region_id);
}

static int put_spans(struct tracing *t)
{
	const struct thread *thread = t->spanned;
	lane_list lanes = { 0 };

	if (!thread)
		return 0;

	int err = pl_vec_push(&lanes, (struct lane){ thread->track });

	pl_vec_for_each(span, &t->spans)
		if (span->open)
			span->end_ns = thread->end_ns;
	pl_vec_sort(&t->spans, compare_outer_first);
	for (size_t i = 0; !err && i < t->spans.count; i++) {
		struct slice span = t->spans.items[i];
		struct track track;

		err = place(t, &lanes, thread->track.pid, thread->name, span, &track);
		if (!err)
			err = put_slice(t, track, "region",
					t->source.regions.items[span.region_id - 1].name, span,
					span.open ? json_pack("{sb}", "open", true) :
						    json_object());
	}
	free_lanes(&lanes);
	t->spans.count = 0;
	return err;
}

static int add_span(const struct pl_span_record *span, void *data)
{
	struct tracing *t = data;
	struct thread *thread = owner_of(t, span->thread_id, span->region_id);
	bool open = span->end_ns == PERFLOOM_UNKNOWN;
	struct slice slice = { span->start_ns, pl_max(span->start_ns, open ? 0 : span->end_ns),
			       span->region_id, open };

	if (!thread || span->start_ns == PERFLOOM_UNKNOWN)
		return 0;

	int err = thread == t->spanned ? 0 : put_spans(t);

	t->spanned = thread;
	/* The two are read from different clocks, and an open span has to cover its children. */
	thread->end_ns = pl_max(thread->end_ns, slice.end_ns);
	return err ? err : pl_vec_push(&t->spans, slice);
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
		json_object_set_new(args, t->overview->gpu_counters.items[i],
				    json_real(d->counters[i]));
	return args;
}

/* An end of an arrow belongs to the slice that is on its track at its time. */
static int put_arrow_end(struct tracing *t, bool is_head, struct track track, uint64_t id,
			 uint64_t ns)
{
	return put_event(t, is_head ? "f" : "s", track, "launch",
			 json_pack("{ss sf so ss*}", "cat", GPU_CATEGORY, "ts", microseconds(ns),
				   "id", pl_json_number(id), "bp", is_head ? "e" : NULL));
}

static int put_kernel(struct tracing *t, const struct thread *thread,
		      const struct pl_dispatch_record *d)
{
	const uint64_t key[] = { thread->track.pid, d->device_id, d->queue };
	struct pl_path *queue = pl_paths_add(&t->queues, 0, (const char *)key, sizeof(key));
	struct slice slice = { d->start_ns, pl_max(d->start_ns, d->end_ns) };
	struct track track;
	char name[64];

	if (!queue)
		return -ENOMEM;
	if (d->queue == PERFLOOM_UNKNOWN)
		strcpy(name, "GPU queue");
	else
		snprintf(name, sizeof(name), "GPU queue %" PRIu64, d->queue);

	int err = place(t, queue->data, thread->track.pid, name, slice, &track);

	if (!err)
		err = put_slice(t, track, GPU_CATEGORY, d->kernel, slice, describe_dispatch(t, d));
	if (err || d->launch_ns > d->start_ns)
		return err;
	err = put_arrow_end(t, false, thread->track, d->id, d->launch_ns);
	return err ? err : put_arrow_end(t, true, track, d->id, d->start_ns);
}

static int put_dispatch(const struct pl_dispatch_record *d, void *data)
{
	struct tracing *t = data;
	const struct thread *thread = owner_of(t, d->thread_id, d->region_id);
	int err = 0;

	if (!thread)
		return 0;
	/* With no length, it nests in any region. */
	if (d->launch_ns != PERFLOOM_UNKNOWN)
		err = put_slice(t, thread->track, GPU_CATEGORY, "launch",
				(struct slice){ d->launch_ns, d->launch_ns },
				json_pack("{ss ss ss ss}", "kernel", d->kernel, "status", d->status,
					  "backend", d->backend, "device", d->device));
	if (err || d->start_ns == PERFLOOM_UNKNOWN || d->end_ns == PERFLOOM_UNKNOWN)
		return err;
	return put_kernel(t, thread, d);
}

static int put_lives(struct tracing *t)
{
	int err = 0;

	for (uint64_t id = 1; !err && id <= t->overview->nr_threads; id++) {
		const struct thread *thread = owner_of(t, id, 0);

		if (thread)
			err = put_slice(t, thread->track, "thread", thread->name,
					(struct slice){ thread->start_ns, thread->end_ns },
					json_object());
	}
	if (!err && !t->nr_slices)
		err = pl_filter_found_nothing(&t->source.filter);
	return err ? err : PL_EXPORT_FELL_BACK;
}

static int put_events(struct pl_profile *profile, struct tracing *t)
{
	int err = pl_profile_each_task(profile, PL_PROCESSES, 0, add_process, t);

	if (!err)
		err = pl_profile_each_task(profile, PL_THREADS, 0, add_thread, t);
	if (!err)
		err = pl_profile_each_span(profile, add_span, t);
	if (!err)
		err = put_spans(t);
	if (!err)
		err = pl_profile_each_dispatch(profile, put_dispatch, t);
	return err || t->nr_slices ? err : put_lives(t);
}

static int put_opening(const struct tracing *t)
{
	const struct pl_run_record *run = &t->overview->run;
	json_auto_t *lost = json_array();

	pl_vec_for_each(note, &t->overview->notes)
		if (note->is_loss && json_array_append_new(lost, json_string(note->text)) != 0)
			return pl_fail_memory();

	json_auto_t *about =
		json_pack("{ss ss sO}", "command", run->command, "host", run->host, "lost", lost);

	if (!about)
		return pl_fail_memory();
	fputs("{\"displayTimeUnit\":\"ns\",\"otherData\":", t->out);
	json_dumpf(about, t->out, JSON_COMPACT);
	fputs(",\"traceEvents\":[", t->out);
	return pl_json_check();
}

int pl_export_trace(struct pl_profile *profile, const struct pl_query *query, FILE *out)
{
	struct tracing t = { out, pl_profile_overview(profile),
			     .queues.data_size = sizeof(lane_list) };
	pl_autofree struct thread *threads = t.threads =
		calloc(t.overview->nr_threads + 1, sizeof(*threads));

	if (!threads)
		return pl_fail_memory();

	int result = pl_export_load_regions(profile, &query->filter, &t.source);

	if (!result)
		result = put_opening(&t);
	if (!result)
		result = put_events(profile, &t);
	if (result >= 0)
		fputs("\n]}\n", out);
	for (size_t i = 0; i < t.overview->nr_threads; i++)
		free(threads[i].name);
	pl_vec_for_each(queue, &t.queues.nodes)
		free_lanes((*queue)->data);
	pl_paths_free(&t.queues);
	pl_paths_free(&t.processes);
	pl_paths_free(&t.pids);
	pl_paths_free(&t.tids);
	pl_vec_free(&t.spans);
	pl_export_source_free(&t.source);
	return result;
}

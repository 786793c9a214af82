/* The page's timeline: the lives of tasks, and bars for calls and launches, merged if too many. */
#include <string.h>

#include "base/error.h"
#include "base/paths.h"
#include "profile/dispatches.h"
#include "views/html/parts.h"

#define MOST_TASKS 10000
#define MOST_BARS 100000
#define FINEST_NS 1000

enum lane_kind {
	CALLS,	  /* of a thread, at one depth */
	LAUNCHES, /* of a process, in one queue */
};

struct bar {
	enum lane_kind kind;
	uint32_t owner_id, level;
	uint32_t name; /* counted from 1; 0 if it stands for several */
	uint64_t start_ns, end_ns;
	uint64_t count, busy_ns;
	bool open;
};

struct timeline {
	uint64_t wall_ns;
	json_t *tasks; /* the list in hand */
	struct pl_paths names;
	PL_VEC(uint32_t) depths; /* by region id, less 1 */
	PL_VEC(struct bar) bars;
	uint64_t untimed;
	uint64_t merged_ns; /* the longest stretch in which bars were merged */
};

static int add_task(const struct pl_task_record *task, void *data)
{
	struct timeline *t = data;

	if (json_array_size(t->tasks) == MOST_TASKS)
		return 0;
	return pl_html_append(t->tasks,
			      json_pack("{so so so so ss so so so}", "id", pl_json_number(task->id),
					"process", pl_json_number(task->process_id), "pid",
					pl_json_number(task->pid), "tid", pl_json_number(task->tid),
					"name", task->name, "start", pl_json_number(task->start_ns),
					"end", pl_json_number(task->end_ns), "rank",
					pl_json_number(task->rank)));
}

static int add_tasks(struct pl_profile *profile, struct timeline *t, enum pl_task_kind kind,
		     json_t *list)
{
	t->tasks = list;
	return pl_profile_each_task(profile, kind, 0, add_task, t);
}

static int note_depth(const struct pl_region_record *region, void *data)
{
	struct timeline *t = data;
	uint32_t depth = region->parent_id ? t->depths.items[region->parent_id - 1] + 1 : 0;

	return pl_vec_push(&t->depths, depth);
}

static int add_bar(struct timeline *t, struct bar bar, const char *name)
{
	if (bar.start_ns == PERFLOOM_UNKNOWN || bar.end_ns == PERFLOOM_UNKNOWN) {
		t->untimed++;
		return 0;
	}

	const struct pl_path *known = pl_paths_add(&t->names, 0, name, strlen(name));

	if (!known)
		return pl_fail_memory();
	bar.name = (uint32_t)known->id;
	bar.end_ns = pl_max(bar.start_ns, bar.end_ns);
	bar.count = 1;
	bar.busy_ns = bar.end_ns - bar.start_ns;
	return pl_vec_push(&t->bars, bar);
}

static int add_span(const struct pl_span_record *span, void *data)
{
	struct timeline *t = data;
	bool open = span->end_ns == PERFLOOM_UNKNOWN;
	uint32_t depth =
		span->region_id - 1 < t->depths.count ? t->depths.items[span->region_id - 1] : 0;

	return add_bar(t,
		       (struct bar){ CALLS, (uint32_t)span->thread_id, depth,
				     .start_ns = span->start_ns,
				     .end_ns = open ? t->wall_ns : span->end_ns, .open = open },
		       span->name);
}

static int add_launch(const struct pl_dispatch_record *launch, void *data)
{
	uint32_t queue = launch->queue == PERFLOOM_UNKNOWN ? 0 : (uint32_t)launch->queue;

	return add_bar(data,
		       (struct bar){ LAUNCHES, (uint32_t)launch->thread.process_id, queue,
				     .start_ns = launch->start_ns, .end_ns = launch->end_ns },
		       launch->kernel ? launch->kernel : "");
}

static int compare_lanes(const struct bar *a, const struct bar *b)
{
	if (a->kind != b->kind)
		return pl_compare(a->kind, b->kind);
	return a->owner_id != b->owner_id ? pl_compare(a->owner_id, b->owner_id) :
					    pl_compare(a->level, b->level);
}

static int compare_bars(const void *left, const void *right)
{
	const struct bar *a = left, *b = right;
	int order = compare_lanes(a, b);

	return order ? order : pl_compare(a->start_ns, b->start_ns);
}

/* Neighbours that fit into `merged_ns` together become one, so a long bar always stays itself. */
static void merge_neighbours(struct timeline *t)
{
	size_t kept = 1;

	for (size_t i = 1; i < t->bars.count; i++) {
		struct bar *last = &t->bars.items[kept - 1], bar = t->bars.items[i];
		uint64_t end_ns = pl_max(last->end_ns, bar.end_ns);

		if (compare_lanes(last, &bar) != 0 || end_ns - last->start_ns > t->merged_ns) {
			t->bars.items[kept++] = bar;
			continue;
		}
		last->end_ns = end_ns;
		last->count += bar.count;
		last->busy_ns += bar.busy_ns;
		last->open |= bar.open;
		if (last->name != bar.name)
			last->name = 0;
	}
	t->bars.count = kept;
}

static int add_bars(struct timeline *t, json_t *timeline)
{
	json_t *names = json_object_get(timeline, "names");
	json_t *bars = json_object_get(timeline, "bars");

	pl_vec_sort(&t->bars, compare_bars);
	while (t->bars.count > MOST_BARS && t->merged_ns < pl_min(t->wall_ns, INT64_MAX)) {
		t->merged_ns = pl_max(2 * t->merged_ns, FINEST_NS);
		merge_neighbours(t);
	}

	int err = pl_html_set(timeline, "merged", pl_json_number(t->merged_ns));

	if (!err)
		err = pl_html_set(timeline, "untimed", pl_json_number(t->untimed));
	for (size_t i = 0; !err && i < t->names.nodes.count; i++)
		err = pl_html_append(names, json_string(t->names.nodes.items[i]->name));
	for (size_t i = 0; !err && i < t->bars.count; i++) {
		const struct bar *bar = &t->bars.items[i];
		uint64_t fields[] = { bar->kind,  bar->owner_id, bar->level,
				      bar->name,  bar->start_ns, bar->end_ns - bar->start_ns,
				      bar->count, bar->busy_ns,	 bar->open };

		err = pl_html_append_numbers(bars, fields, ARRAY_SIZE(fields));
	}
	return err;
}

int pl_html_add_timeline(struct pl_profile *profile, json_t *page)
{
	struct timeline t = { pl_profile_overview(profile)->run.wall_ns };
	json_t *timeline = json_pack("{s[] s[] s[] s[]}", "processes", "threads", "names", "bars");
	int err = pl_html_set(page, "timeline", timeline);

	if (!err)
		err = add_tasks(profile, &t, PL_PROCESSES, json_object_get(timeline, "processes"));
	if (!err)
		err = add_tasks(profile, &t, PL_THREADS, json_object_get(timeline, "threads"));
	if (!err)
		err = pl_profile_each_region(profile, note_depth, &t);
	if (!err)
		err = pl_profile_each_span(profile, add_span, &t);
	if (!err)
		err = pl_profile_each_dispatch(profile, add_launch, &t);
	if (!err)
		err = add_bars(&t, timeline);
	pl_vec_free(&t.bars);
	pl_vec_free(&t.depths);
	pl_paths_free(&t.names);
	return err;
}

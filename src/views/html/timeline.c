/* The page's timeline: the lives of tasks, and bars for calls and launches, merged if too many. */
#include <string.h>

#include "base/error.h"
#include "profile/dispatches.h"
#include "views/html/parts.h"
#include "views/human.h"
#include "views/region_list.h"

#define MOST_TASKS 10000
#define MOST_BARS 100000
#define FINEST_NS 1000

enum bar_kind {
	CALLS,	  /* Calls of regions. The bar's owner is a thread, and its level is a depth. */
	LAUNCHES, /* GPU kernels and copies. The bar's owner is a process, and its level is a queue.
		   */
};

struct bar {
	enum bar_kind kind;
	uint32_t owner_id, level;
	uint32_t name; /* An id in the timeline's names, or 0 if it merges bars of several names. */
	uint64_t start_ns, end_ns;
	uint64_t count, busy_ns;
	bool open;
};

struct timeline {
	uint64_t wall_ns;
	struct pl_names names;
	struct pl_region_list regions;
	PL_VEC(struct bar) bars;
	uint64_t untimed;   /* Counts what has no bar, for lack of times. */
	uint64_t merged_ns; /* Neighbours that fit into this time together have been merged. */
};

static void free_timeline(struct timeline *t)
{
	pl_names_free(&t->names);
	pl_region_list_free(&t->regions);
	pl_vec_free(&t->bars);
}

static int append_task(const struct pl_task_record *task, void *tasks)
{
	if (json_array_size(tasks) == MOST_TASKS)
		return 0;
	return pl_json_append(
		tasks, json_pack("{so so so so ss so so so}", "id", pl_json_number(task->id),
				 "process", pl_json_number(task->process_id), "pid",
				 pl_json_number(task->pid), "tid", pl_json_number(task->tid),
				 "name", task->name, "start", pl_json_number(task->start_ns), "end",
				 pl_json_number(task->end_ns), "rank", pl_json_number(task->rank)));
}

static int add_bar(struct timeline *t, struct bar bar, const char *name)
{
	if (bar.start_ns == PERFLOOM_UNKNOWN || bar.end_ns == PERFLOOM_UNKNOWN) {
		t->untimed++;
		return 0;
	}
	bar.name = pl_names_add(&t->names, name, strlen(name));
	if (!bar.name)
		return -ENOMEM;
	bar.end_ns = pl_max(bar.start_ns, bar.end_ns);
	bar.count = 1;
	bar.busy_ns = bar.end_ns - bar.start_ns;
	return pl_vec_push(&t->bars, bar);
}

static int add_span_bar(const struct pl_span_record *span, void *data)
{
	struct timeline *t = data;
	bool open = span->end_ns == PERFLOOM_UNKNOWN;
	const struct pl_listed_region *region = pl_region_at(&t->regions, span->region_id);

	return add_bar(t,
		       (struct bar){ CALLS, (uint32_t)span->thread_id, region ? region->depth : 0,
				     .start_ns = span->start_ns,
				     .end_ns = open ? t->wall_ns : span->end_ns, .open = open },
		       span->name);
}

static struct bar bar_in_queue(uint64_t process_id, uint64_t queue, uint64_t start_ns,
			       uint64_t end_ns)
{
	return (struct bar){ LAUNCHES, (uint32_t)process_id,
			     queue == PERFLOOM_UNKNOWN ? 0 : (uint32_t)queue, .start_ns = start_ns,
			     .end_ns = end_ns };
}

static int add_launch_bar(const struct pl_dispatch_record *launch, void *data)
{
	return add_bar(data,
		       bar_in_queue(launch->thread.process_id, launch->queue, launch->start_ns,
				    launch->end_ns),
		       launch->kernel ? launch->kernel : "");
}

static int add_copy_bar(const struct pl_copy_record *copy, void *data)
{
	return add_bar(
		data,
		bar_in_queue(copy->thread.process_id, copy->queue, copy->start_ns, copy->end_ns),
		pl_name_copy(copy->direction).text);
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

/* Merges neighbours that fit into `merged_ns` together, so a longer bar is never merged. */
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

static int append_bars(struct timeline *t, json_t *timeline)
{
	json_t *names = json_object_get(timeline, "names");
	json_t *bars = json_object_get(timeline, "bars");

	pl_vec_sort(&t->bars, compare_bars);
	while (t->bars.count > MOST_BARS && t->merged_ns < pl_min(t->wall_ns, INT64_MAX)) {
		t->merged_ns = pl_max(2 * t->merged_ns, FINEST_NS);
		merge_neighbours(t);
	}
	PL_TRY(pl_json_set(timeline, "merged", pl_json_number(t->merged_ns)));
	PL_TRY(pl_json_set(timeline, "untimed", pl_json_number(t->untimed)));
	for (uint32_t id = 1; id <= pl_names_count(&t->names); id++)
		PL_TRY(pl_json_append(names, json_string(pl_names_text(&t->names, id))));
	pl_vec_for_each(bar, &t->bars) {
		uint64_t fields[] = { bar->kind,  bar->owner_id, bar->level,
				      bar->name,  bar->start_ns, bar->end_ns - bar->start_ns,
				      bar->count, bar->busy_ns,	 bar->open };

		PL_TRY(pl_html_append_numbers(bars, fields, ARRAY_SIZE(fields)));
	}
	return 0;
}

int pl_html_add_timeline(struct pl_profile *profile, json_t *page)
{
	pl_cleanup(free_timeline) struct timeline t = { pl_profile_overview(profile)->run.wall_ns };
	json_t *timeline = json_pack("{s[] s[] s[] s[]}", "processes", "threads", "names", "bars");

	PL_TRY(pl_json_set(page, "timeline", timeline));
	PL_TRY(pl_profile_each_task(profile, PL_PROCESSES, 0, append_task,
				    json_object_get(timeline, "processes")));
	PL_TRY(pl_profile_each_task(profile, PL_THREADS, 0, append_task,
				    json_object_get(timeline, "threads")));
	PL_TRY(pl_region_list_load(profile, NULL, &t.regions));
	PL_TRY(pl_profile_each_span(profile, PL_BY_TIME, add_span_bar, &t));
	PL_TRY(pl_profile_each_dispatch(profile, PL_BY_TIME, add_launch_bar, &t));
	PL_TRY(pl_profile_each_copy(profile, PL_BY_TIME, add_copy_bar, &t));
	return append_bars(&t, timeline);
}

#include "profile/gpu_times.h"

#include "base/error.h"
#include "profile/database.h"

const struct pl_device_record *pl_profile_device(const struct pl_profile *profile, uint32_t id)
{
	return &profile->devices.items[id - 1];
}

uint64_t pl_profile_process_end(const struct pl_profile *profile, uint32_t id)
{
	return pl_min(profile->processes.items[id - 1].end_ns, profile->overview.run.wall_ns);
}

uint32_t pl_profile_process_of(const struct pl_profile *profile, uint64_t thread_id)
{
	return (uint32_t)profile->threads.items[thread_id - 1].process_id;
}

/* Gives NULL if there is no memory. */
static const char *keep_text(struct pl_gpu_times *times, const char *text)
{
	uint32_t id = pl_names_add(&times->texts, text, strlen(text));

	return id ? pl_names_text(&times->texts, id) : NULL;
}

static int add_work(struct pl_gpu_times *times, struct pl_gpu_work work, const char *status)
{
	work.is_timed = work.end_ns != PERFLOOM_UNKNOWN && work.start_ns <= work.end_ns;
	if (!work.is_timed)
		work.start_ns = work.end_ns = work.launch_ns;
	if (!work.device_id || work.start_ns == PERFLOOM_UNKNOWN || strcmp(status, "failed") == 0)
		return 0;
	work.launch_ns = pl_min(work.launch_ns, work.start_ns);
	return pl_vec_push(&times->work, work);
}

/* Launches and copies have these members in common. */
#define WORK_OF(row, ...)                                                        \
	((struct pl_gpu_work){ (row)->launch_ns, (row)->start_ns, (row)->end_ns, \
			       .thread_id = (uint32_t)(row)->thread_id,          \
			       .device_id = (uint32_t)(row)->device_id,          \
			       .queue = (uint32_t)(row)->queue, __VA_ARGS__ })

static int add_kernel(struct pl_profile *profile, void *record, void *times)
{
	const struct pl_dispatch_record *d = record;

	return add_work(times, WORK_OF(d, .name_id = (uint32_t)d->kernel_id), d->status);
}

static int add_copy(struct pl_profile *profile, void *record, void *times)
{
	const struct pl_copy_record *copy = record;
	uint32_t id = pl_names_add(&((struct pl_gpu_times *)times)->texts, copy->direction,
				   strlen(copy->direction));

	return id ? add_work(times, WORK_OF(copy, .name_id = id, .is_copy = true), copy->status) :
		    -ENOMEM;
}

const char *pl_gpu_work_name(const struct pl_profile *profile, const struct pl_gpu_times *times,
			     const struct pl_gpu_work *work)
{
	if (work->is_copy)
		return pl_names_text(&times->texts, work->name_id);
	return work->name_id ? profile->kernels.items[work->name_id - 1].name : "";
}

static int compare_work(const void *left, const void *right)
{
	const struct pl_gpu_work *a = left, *b = right;

	return pl_compare(a->device_id, b->device_id)	    ?:
		       pl_compare(a->start_ns, b->start_ns) ?:
							      pl_compare(a->launch_ns, b->launch_ns);
}

int pl_profile_load_gpu_work(struct pl_profile *profile, struct pl_gpu_times *times)
{
	PL_TRY(pl_profile_load_labels(profile));
	PL_TRY(pl_profile_each_row_up_to(profile, PL_TABLE_dispatch, "end_ns", add_kernel, times));
	PL_TRY(pl_profile_each_row(profile, PL_TABLE_copy, "", 0, add_copy, times));
	pl_vec_sort(&times->work, compare_work);
	return 0;
}

static int mark_kernel(struct pl_profile *profile, void *record, void *marks)
{
	((bool *)marks)[((const struct pl_dispatch_record *)record)->stack_id] = true;
	return 0;
}

static int mark_copy(struct pl_profile *profile, void *record, void *marks)
{
	((bool *)marks)[((const struct pl_copy_record *)record)->stack_id] = true;
	return 0;
}

#define ONE_FOR_EACH_STACK(table) "WHERE x.id IN (SELECT min(id) FROM " table " GROUP BY stack_id)"

int pl_profile_mark_launch_stacks(struct pl_profile *profile, bool *marks)
{
	PL_TRY(pl_profile_each_row(profile, PL_TABLE_dispatch, ONE_FOR_EACH_STACK("dispatch"), 0,
				   mark_kernel, marks));
	PL_TRY(pl_profile_each_row(profile, PL_TABLE_copy, ONE_FOR_EACH_STACK("copy"), 0, mark_copy,
				   marks));
	marks[0] = false;
	return 0;
}

static int add_interval(pl_gpu_intervals *intervals, struct pl_gpu_interval interval,
			uint64_t owners_end_ns)
{
	if (interval.end_ns == PERFLOOM_UNKNOWN)
		interval.end_ns = owners_end_ns;
	return interval.start_ns < interval.end_ns ? pl_vec_push(intervals, interval) : 0;
}

static int add_wait(struct pl_profile *profile, void *record, void *data)
{
	const struct pl_gpu_wait_record *row = record;
	struct pl_gpu_times *times = data;
	struct pl_gpu_interval wait = { row->start_ns, row->end_ns, keep_text(times, row->call),
					(uint32_t)row->thread_id, (uint32_t)row->region_id };
	uint64_t end_ns = pl_min(profile->threads.items[row->thread_id - 1].end_ns,
				 profile->overview.run.wall_ns);

	return wait.call ? add_interval(&times->waits, wait, end_ns) : -ENOMEM;
}

static int add_pause(struct pl_profile *profile, void *record, void *data)
{
	const struct pl_gpu_pause_record *row = record;
	struct pl_gpu_interval pause = { row->start_ns, row->end_ns,
					 .owner_id =
						 pl_profile_process_of(profile, row->thread_id) };

	return add_interval(&((struct pl_gpu_times *)data)->pauses, pause,
			    pl_profile_process_end(profile, pause.owner_id));
}

static int compare_intervals(const void *left, const void *right)
{
	const struct pl_gpu_interval *a = left, *b = right;

	return pl_compare(a->owner_id, b->owner_id)	    ?:
		       pl_compare(a->start_ns, b->start_ns) ?:
							      pl_compare(b->end_ns, a->end_ns);
}

/* A call that is made inside another is a part of that one, so that no time counts twice. */
static void put_in_order(pl_gpu_intervals *intervals)
{
	size_t kept = 0;

	pl_vec_sort(intervals, compare_intervals);
	pl_vec_for_each(next, intervals) {
		struct pl_gpu_interval *last = kept ? &intervals->items[kept - 1] : NULL;

		if (last && last->owner_id == next->owner_id && next->start_ns < last->end_ns)
			last->end_ns = pl_max(last->end_ns, next->end_ns);
		else
			intervals->items[kept++] = *next;
	}
	intervals->count = kept;
}

int pl_profile_load_gpu_waits(struct pl_profile *profile, struct pl_gpu_times *times)
{
	PL_TRY(pl_profile_load_labels(profile));
	PL_TRY(pl_profile_each_row(profile, PL_TABLE_gpu_wait, "", 0, add_wait, times));
	put_in_order(&times->waits);
	return 0;
}

int pl_profile_load_gpu_pauses(struct pl_profile *profile, struct pl_gpu_times *times)
{
	PL_TRY(pl_profile_load_labels(profile));
	PL_TRY(pl_profile_each_row(profile, PL_TABLE_gpu_pause, "", 0, add_pause, times));
	put_in_order(&times->pauses);
	return 0;
}

size_t pl_find_gpu_interval(const pl_gpu_intervals *intervals, uint32_t owner_id, uint64_t ns)
{
	size_t low = 0, high = intervals->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;
		const struct pl_gpu_interval *at = &intervals->items[middle];

		if (at->owner_id < owner_id || (at->owner_id == owner_id && at->end_ns <= ns))
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

void pl_gpu_times_free(struct pl_gpu_times *times)
{
	pl_vec_free(&times->work);
	pl_vec_free(&times->waits);
	pl_vec_free(&times->pauses);
	pl_names_free(&times->texts);
}

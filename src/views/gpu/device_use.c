#include "views/gpu/device_use.h"

#include "base/error.h"
#include "views/window.h"

struct accounting {
	struct pl_device_use use;
	uint64_t busy_until_ns;
	pl_periods paused, unknown;
	/* The queues of the device, in which work with no times may still be running. */
	PL_MAP(struct doubt {
		struct {
			uint32_t process_id, queue;
		} key;
		uint64_t first_ns, last_ns; /* of the launches with no times */
		bool is_open;
	})
	doubts;
	PL_MAP(struct { uint32_t key; }) processes;
};

static void free_accounting(struct accounting *a)
{
	pl_vec_free(&a->use.kernels);
	pl_vec_free(&a->use.copies);
	pl_vec_free(&a->use.idle);
	pl_vec_free(&a->paused);
	pl_vec_free(&a->unknown);
	pl_map_free(&a->doubts);
	pl_map_free(&a->processes);
}

static struct pl_period window_of(const struct pl_overview *overview)
{
	return (struct pl_period){ overview->window.from_ns, overview->window.to_ns ?: UINT64_MAX };
}

static int close_doubt(struct accounting *a, struct doubt *doubt, uint64_t end_ns)
{
	doubt->is_open = false;
	return pl_vec_push(&a->unknown,
			   pl_overlap(a->use.span, (struct pl_period){ doubt->first_ns, end_ns }));
}

/* Work with no times may run from its launch until something later starts in its queue. */
static int follow_doubts(struct accounting *a, const struct pl_gpu_work *work, uint32_t process_id)
{
	struct doubt *doubt = work->is_timed ?
				      pl_map_find(&a->doubts, { process_id, work->queue }) :
				      pl_map_get(&a->doubts, { process_id, work->queue });

	if (work->is_timed)
		return doubt && doubt->is_open && work->launch_ns >= doubt->last_ns ?
			       close_doubt(a, doubt, work->start_ns) :
			       0;
	if (!doubt)
		return -ENOMEM;
	if (!doubt->is_open)
		doubt->first_ns = work->launch_ns;
	doubt->last_ns = work->launch_ns;
	doubt->is_open = true;
	return 0;
}

static int add_work(struct accounting *a, const struct pl_gpu_work *work, uint32_t process_id,
		    struct pl_period window)
{
	struct pl_device_use *use = &a->use;
	struct pl_period period =
		pl_overlap(window, (struct pl_period){ work->start_ns, work->end_ns });

	use->nr_timed += work->is_timed;
	use->nr_untimed += !work->is_timed && work->launch_ns >= window.start_ns &&
			   work->launch_ns < window.end_ns;
	if (!pl_map_get(&a->processes, process_id))
		return -ENOMEM;
	PL_TRY(pl_periods_add(work->is_copy ? &use->copies : &use->kernels, period));
	if (pl_period_length(period)) {
		PL_TRY(pl_periods_add(&use->idle,
				      (struct pl_period){ a->busy_until_ns, period.start_ns }));
		a->busy_until_ns = pl_max(a->busy_until_ns, period.end_ns);
	}
	return follow_doubts(a, work, process_id);
}

static int add_pauses(struct accounting *a, const pl_gpu_intervals *pauses, uint32_t process_id)
{
	for (size_t i = pl_find_gpu_interval(pauses, process_id, 0);
	     i < pauses->count && pauses->items[i].owner_id == process_id; i++)
		PL_TRY(pl_vec_push(&a->paused, (struct pl_period){ pauses->items[i].start_ns,
								   pauses->items[i].end_ns }));
	return 0;
}

/* Takes the periods of a list out of the idle time, and tells how much that was. */
static int excuse(struct pl_device_use *use, pl_periods *list, uint64_t *ns)
{
	uint64_t before_ns = pl_periods_length(&use->idle);

	if (!list->count)
		return 0;
	PL_TRY(pl_periods_unite(list));
	PL_TRY(pl_periods_remove(&use->idle, list));
	*ns = before_ns - pl_periods_length(&use->idle);
	return 0;
}

static bool has_dropped_launches(const struct pl_overview *overview)
{
	pl_vec_for_each(note, &overview->notes)
		if (note->is_loss && strcmp(note->topic, "launches") == 0)
			return true;
	return false;
}

/* Work that was dropped has left no trace, so it passes for idle time. */
static void rate(struct pl_device_use *use, const struct pl_overview *overview)
{
	bool has_dropped = has_dropped_launches(overview);
	enum perfloom_quality of_sums = pl_quality_of_sums(
		overview,
		use->unknown_ns || use->nr_untimed ? PERFLOOM_PARTIAL : PERFLOOM_MEASURED);

	use->busy_quality = has_dropped ? PERFLOOM_PARTIAL : of_sums;
	use->idle_quality = has_dropped ? PERFLOOM_ESTIMATED : of_sums;
}

static int account(struct accounting *a, struct pl_profile *profile, const pl_gpu_intervals *pauses)
{
	const struct pl_overview *overview = pl_profile_overview(profile);
	struct pl_device_use *use = &a->use;

	use->span.start_ns = use->work->start_ns;
	for (size_t i = 0; i < use->nr_work; i++)
		use->span.end_ns = pl_max(use->span.end_ns, use->work[i].end_ns);
	use->span = pl_overlap(use->span, window_of(overview));
	a->busy_until_ns = use->span.start_ns;
	for (const struct pl_gpu_work *work = use->work; work < use->work + use->nr_work; work++)
		PL_TRY(add_work(a, work, pl_profile_process_of(profile, work->thread_id),
				window_of(overview)));
	PL_TRY(pl_periods_add(&use->idle,
			      (struct pl_period){ a->busy_until_ns, use->span.end_ns }));
	use->busy_ns = pl_period_length(use->span) - pl_periods_length(&use->idle);
	pl_vec_for_each(doubt, &a->doubts)
		if (doubt->is_open)
			PL_TRY(close_doubt(a, doubt,
					   pl_profile_process_end(profile, doubt->key.process_id)));
	pl_vec_for_each(process, &a->processes)
		PL_TRY(add_pauses(a, pauses, process->key));
	PL_TRY(excuse(use, &a->paused, &use->paused_ns));
	PL_TRY(excuse(use, &a->unknown, &use->unknown_ns));
	rate(use, overview);
	return 0;
}

int pl_each_device_use(struct pl_profile *profile, struct pl_gpu_times *times,
		       pl_device_visitor *visit, void *data)
{
	PL_TRY(pl_profile_load_gpu_work(profile, times));
	PL_TRY(pl_profile_load_gpu_pauses(profile, times));
	for (size_t first = 0, end = 0; first < times->work.count; first = end) {
		const struct pl_gpu_work *work = &times->work.items[first];

		while (end < times->work.count &&
		       times->work.items[end].device_id == work->device_id)
			end++;

		pl_cleanup(free_accounting) struct accounting a = {
			{ pl_profile_device(profile, work->device_id), work, end - first }
		};

		PL_TRY(account(&a, profile, &times->pauses));
		PL_TRY(visit(&a.use, data));
	}
	return 0;
}

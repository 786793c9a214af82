/*
 * A gap ends when some work starts. Up to its launch, the gap is the doing of the thread that
 * launched it, which was either in a call that waits for a device, or in other code.
 */
#include "views/gpu/causes.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/error.h"
#include "views/gpu/host_code.h"
#include "views/human.h"

/*
 * Once a wait has let the queue run empty, the device also stands still for the few lines up to the
 * next launch, and while that launch travels to it. Longer times than these have their own cause.
 */
#define LONGEST_TURN_NS 50000
#define LONGEST_TRAVEL_NS (10 * NS_PER_MS)

struct search {
	const struct pl_profile *profile;
	struct pl_idleness *idleness;
	const struct pl_device_use *use;
	pl_host_times host_times;
	struct pl_period gap; /* the part of the gap at hand that counts as idle */
};

static const char *name_of(const struct search *s, const struct pl_gpu_work *work)
{
	return pl_gpu_work_name(s->profile, &s->idleness->times, work);
}

void pl_count_part(struct pl_cause *cause, uint64_t gap_ns, struct pl_period part)
{
	if (cause->count && cause->latest_gap_ns == gap_ns) {
		cause->latest.end_ns += pl_period_length(part);
	} else {
		cause->count++;
		cause->latest = part;
		cause->latest_gap_ns = gap_ns;
	}
	if (pl_period_length(cause->latest) > pl_period_length(cause->longest))
		cause->longest = cause->latest;
}

static int blame(struct search *s, enum pl_cause_kind kind, const char *name,
		 struct pl_period period)
{
	if (!pl_period_length(period))
		return 0;

	struct pl_cause *cause =
		pl_map_get(&s->idleness->causes, { (uint32_t)s->use->device->id, kind, name });

	if (!cause)
		return -ENOMEM;
	cause->ns += pl_period_length(period);
	cause->quality = kind == PL_CAUSE_COPY ? s->use->busy_quality : s->use->idle_quality;
	pl_count_part(cause, s->gap.start_ns, period);
	return 0;
}

static struct pl_period in_gap(const struct search *s, uint64_t start_ns, uint64_t end_ns)
{
	return pl_overlap(s->gap, (struct pl_period){ start_ns, end_ns });
}

static int blame_host(struct search *s, uint32_t thread_id, struct pl_period period)
{
	if (!pl_period_length(period))
		return 0;

	struct pl_host_time *time =
		pl_map_get(&s->host_times, { (uint32_t)s->use->device->id, thread_id });

	if (!time)
		return -ENOMEM;
	time->quality = s->use->idle_quality;
	PL_TRY(pl_periods_add(&time->gaps, s->gap));
	return pl_periods_add(&time->periods, period);
}

/* `call` is the wait next to this host code, or NULL. */
static int pass_host_code(struct search *s, const struct pl_gpu_work *next, const char *call,
			  uint64_t start_ns, uint64_t end_ns)
{
	if (!call || pl_minus(end_ns, start_ns) >= LONGEST_TURN_NS)
		return blame_host(s, next->thread_id, in_gap(s, start_ns, end_ns));
	return blame(s, PL_CAUSE_WAIT, call, in_gap(s, start_ns, end_ns));
}

/* The device has had nothing to do since `from_ns`, until `next` started. */
static int explain_gap(struct search *s, uint64_t from_ns, const struct pl_gpu_work *next)
{
	const pl_gpu_intervals *waits = &s->idleness->times.waits;
	uint64_t launch_ns = pl_max(next->launch_ns, from_ns);
	const char *call = NULL; /* of the latest wait */

	for (size_t i = pl_find_gpu_interval(waits, next->thread_id, from_ns);
	     from_ns < launch_ns && i < waits->count; i++) {
		const struct pl_gpu_interval *wait = &waits->items[i];

		if (wait->owner_id != next->thread_id || wait->start_ns >= launch_ns)
			break;
		PL_TRY(pass_host_code(s, next, call ?: wait->call, from_ns, wait->start_ns));
		call = wait->call;
		PL_TRY(blame(s, PL_CAUSE_WAIT, call,
			     in_gap(s, pl_max(from_ns, wait->start_ns),
				    pl_min(wait->end_ns, launch_ns))));
		from_ns = pl_min(wait->end_ns, launch_ns);
	}
	PL_TRY(pass_host_code(s, next, call, from_ns, launch_ns));

	struct pl_period travel = in_gap(s, launch_ns, next->start_ns);
	bool is_late = pl_minus(next->start_ns, launch_ns) >= LONGEST_TRAVEL_NS;

	if (call && !is_late)
		return blame(s, PL_CAUSE_WAIT, call, travel);
	return blame(s, PL_CAUSE_LAUNCH, is_late && !next->is_copy ? name_of(s, next) : NULL,
		     travel);
}

static int explain_gaps(struct search *s)
{
	const struct pl_gpu_work *next = s->use->work, *last = next + s->use->nr_work - 1;
	uint64_t busy_until_ns = 0;

	pl_vec_for_each(gap, &s->use->idle) {
		/* Work of no length does not end a gap, but is still the end of its own part. */
		for (s->gap = *gap;; next++) {
			if (next->start_ns > pl_max(gap->start_ns, busy_until_ns))
				PL_TRY(explain_gap(s, busy_until_ns, next));
			if (next == last || next->start_ns >= gap->end_ns)
				break;
			busy_until_ns = pl_max(busy_until_ns, next->end_ns);
		}
	}
	return 0;
}

/* A copy is to blame for the time in which no kernel, and no copy that began earlier, runs. */
static int explain_copies(struct search *s)
{
	const struct pl_device_use *use = s->use;
	uint64_t until_ns = 0;
	size_t kernel = 0;

	for (const struct pl_gpu_work *work = use->work; work < use->work + use->nr_work; work++) {
		struct pl_period own = { pl_max(work->start_ns, until_ns), work->end_ns };

		own = pl_overlap(own, use->span);
		if (!work->is_copy || !pl_period_length(own))
			continue;
		s->gap = own;
		until_ns = own.end_ns;
		while (kernel < use->kernels.count &&
		       use->kernels.items[kernel].end_ns <= own.start_ns)
			kernel++;
		for (size_t i = kernel;
		     i < use->kernels.count && use->kernels.items[i].start_ns < until_ns; i++)
			own.end_ns -= pl_period_length(
				pl_overlap(use->kernels.items[i],
					   (struct pl_period){ own.start_ns, until_ns }));
		PL_TRY(blame(s, PL_CAUSE_COPY, name_of(s, work), own));
	}
	return 0;
}

static int explain_device(const struct pl_device_use *use, void *data)
{
	struct search *s = data;
	struct keyed_sums *device = pl_map_get(&s->idleness->devices, (uint32_t)use->device->id);

	if (!device)
		return -ENOMEM;
	device->sums = (struct pl_device_sums){ use->device,
						use->busy_ns,
						pl_periods_length(&use->idle),
						pl_periods_length(&use->kernels),
						use->paused_ns,
						use->unknown_ns,
						use->nr_timed,
						use->idle_quality };
	s->use = use;
	return use->nr_timed ? explain_gaps(s) ?: explain_copies(s) : 0;
}

static void free_search(struct search *s)
{
	pl_vec_for_each(time, &s->host_times) {
		pl_vec_free(&time->periods);
		pl_vec_free(&time->gaps);
	}
	pl_map_free(&s->host_times);
}

int pl_find_idleness(struct pl_profile *profile, struct pl_idleness *idleness)
{
	pl_cleanup(free_search) struct search s = { profile, idleness };

	PL_TRY(pl_profile_load_gpu_waits(profile, &idleness->times));
	PL_TRY(pl_each_device_use(profile, &idleness->times, explain_device, &s));
	return pl_blame_host_code(profile, &s.host_times, idleness);
}

void pl_idleness_free(struct pl_idleness *idleness)
{
	pl_map_free(&idleness->devices);
	pl_map_free(&idleness->causes);
	pl_gpu_times_free(&idleness->times);
	pl_names_free(&idleness->texts);
}

static int costliest_first(const void *left, const void *right)
{
	const struct pl_cause *a = left, *b = right;

	return pl_compare(b->ns, a->ns)				      ?:
		       pl_compare(a->key.device_id, b->key.device_id) ?:
		       pl_compare(a->key.kind, b->key.kind)	      ?:
		       strcmp(a->key.name ?: "", b->key.name ?: "");
}

void pl_sort_causes(pl_cause_map *causes)
{
	pl_vec_sort(causes, costliest_first);
}

char *pl_describe_cause(const struct pl_cause_key *key)
{
	static const struct {
		const char *alone, *before_name;
	} phrases[] = {
		[PL_CAUSE_HOST] = { "host code", "host code in " },
		[PL_CAUSE_RUNTIME] = { "calls of the runtime", "calls of the runtime from " },
		[PL_CAUSE_WAIT] = { "wait", "wait in " },
		[PL_CAUSE_LAUNCH] = { "launch latency", "late start of " },
	};
	char *text;

	if (key->kind == PL_CAUSE_COPY)
		return strdup(pl_name_copy(key->name).text);
	if (!key->name)
		return strdup(phrases[key->kind].alone);
	return asprintf(&text, "%s%s%s%s", phrases[key->kind].before_name, key->name,
			key->caller ? ", called by " : "", key->caller ?: "") < 0 ?
		       NULL :
		       text;
}

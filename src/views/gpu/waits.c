#include "views/gpu/waits.h"

#include "base/error.h"
#include "profile/gpu_times.h"
#include "views/gpu/fit.h"
#include "views/region_list.h"
#include "views/window.h"

/* The samples that are most surely of a wait are taken first. */
enum likelihood {
	BLOCKED_IN_RUNTIME,
	RUNNING_IN_RUNTIME,
	QUEUED_IN_RUNTIME, /* Where a thread stood in the queue for a CPU is only a guess. */
	NOT_SAMPLED,
	QUEUED_ELSEWHERE,
	NO_WAIT,
};

struct candidate {
	uint32_t thread_id;
	uint32_t entry_id; /* the stack at which it has entered the runtime, or 0 */
	enum likelihood likelihood;
	uint32_t sample;
};

typedef PL_VEC(struct candidate) candidate_list;

/* The waits of the thread at hand in one function of the runtime. */
struct timed_call {
	const char *key;
	const char *name; /* It lasts as long as the samples. */
	pl_periods periods;
	uint64_t missing_ns; /* what no sample has been taken for yet */
};

struct matching {
	const struct pl_overview *overview;
	struct pl_samples *samples;
	PL_VEC(struct pl_setting) settings;
	struct pl_gpu_times times;
	struct pl_region_list regions;
	uint32_t *entries; /* by stack */
	uint32_t *entries_of_samples;
	bool *in_runtime;	   /* by sample */
	candidate_list candidates; /* by thread, and then by entry */
	pl_sample_slices slices;
	PL_MAP(struct timed_call) calls;
	PL_MAP(struct estimate {
		uint32_t key; /* an entry */
		double ns;
	})
	estimates;
};

static void forget_calls(struct matching *m)
{
	pl_vec_for_each(call, &m->calls)
		pl_vec_free(&call->periods);
	pl_map_free(&m->calls);
}

static void free_matching(struct matching *m)
{
	pl_vec_free(&m->settings);
	pl_gpu_times_free(&m->times);
	pl_region_list_free(&m->regions);
	free(m->entries);
	free(m->entries_of_samples);
	free(m->in_runtime);
	pl_vec_free(&m->candidates);
	pl_vec_free(&m->slices);
	forget_calls(m);
	pl_map_free(&m->estimates);
}

static enum likelihood likelihood_of(const struct matching *m,
				     const struct pl_sample_record *sample)
{
	struct pl_setting setting = m->settings.items[sample->stack_id];
	bool is_queued = sample->reason && pl_activity_of_reason(sample->reason) == PL_QUEUED;

	if (m->entries[sample->stack_id])
		return is_queued      ? QUEUED_IN_RUNTIME :
		       sample->reason ? BLOCKED_IN_RUNTIME :
					RUNNING_IN_RUNTIME;
	return setting.role == PL_ROLE_NOT_SAMPLED ? NOT_SAMPLED :
	       is_queued			   ? QUEUED_ELSEWHERE :
						     NO_WAIT;
}

static int compare_candidates(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;

	return pl_compare(a->thread_id, b->thread_id)	    ?:
		       pl_compare(a->entry_id, b->entry_id) ?:
							      pl_compare(a->sample, b->sample);
}

static bool has_timed_waits(const struct matching *m, uint32_t thread_id)
{
	size_t first = pl_find_gpu_interval(&m->times.waits, thread_id, 0);

	return first < m->times.waits.count && m->times.waits.items[first].owner_id == thread_id;
}

static int find_candidates(struct matching *m)
{
	size_t count = m->samples->samples.count;

	m->entries = pl_find_runtime_entries(m->samples);
	m->entries_of_samples = calloc(count + 1, sizeof(*m->entries_of_samples));
	m->in_runtime = calloc(count + 1, sizeof(*m->in_runtime));
	if (!m->entries || !m->entries_of_samples || !m->in_runtime)
		return pl_fail_memory();
	for (uint32_t i = 0; i < count; i++) {
		const struct pl_sample_record *sample = &m->samples->samples.items[i];
		struct candidate candidate = { sample->thread_id, m->entries[sample->stack_id],
					       likelihood_of(m, sample), i };

		if (candidate.likelihood == NO_WAIT || !has_timed_waits(m, sample->thread_id))
			continue;
		m->entries_of_samples[i] = candidate.entry_id;
		m->in_runtime[i] = candidate.entry_id;
		PL_TRY(pl_vec_push(&m->candidates, candidate));
	}
	pl_vec_sort(&m->candidates, compare_candidates);
	return 0;
}

/* Gives a sample a copy of its stack, which has another role and call. */
static int recast(struct matching *m, struct pl_sample_record *sample, enum pl_role role,
		  const char *call)
{
	struct pl_stack_record stack = m->samples->stacks.items[sample->stack_id - 1];
	struct pl_setting setting = m->settings.items[sample->stack_id];

	setting.role = role;
	setting.call = call;
	sample->stack_id = stack.id = (uint32_t)m->samples->stacks.count + 1;
	PL_TRY(pl_vec_push(&m->samples->stacks, stack));
	return pl_vec_push(&m->settings, setting);
}

static int split_off(struct matching *m, uint32_t index, uint64_t ns, struct timed_call *call)
{
	struct pl_sample_record *sample = &m->samples->samples.items[index], wait = *sample;

	sample->weight -= ns;
	call->missing_ns -= ns;
	wait.split_from = wait.id;
	wait.id = 0;
	wait.count = 0;
	wait.weight = ns;
	PL_TRY(recast(m, &wait, PL_ROLE_GPU_WAIT, call->name));
	return pl_vec_push(&m->samples->samples, wait);
}

/* Takes up to `wanted_ns` for a call, and evenly from samples that are equally likely. */
static int take(struct matching *m, candidate_list from, uint64_t wanted_ns,
		struct timed_call *call)
{
	wanted_ns = pl_min(wanted_ns, call->missing_ns);
	for (enum likelihood level = 0; level < NO_WAIT && wanted_ns; level++) {
		uint64_t offered_ns = 0;

		pl_vec_for_each(candidate, &from)
			if (candidate->likelihood == level)
				offered_ns += m->samples->samples.items[candidate->sample].weight;
		pl_vec_for_each(candidate, &from) {
			uint64_t weight = m->samples->samples.items[candidate->sample].weight;

			if (candidate->likelihood != level || !weight || weight > offered_ns)
				continue;

			uint64_t ns = pl_mul_div(weight, pl_min(wanted_ns, offered_ns), offered_ns);

			offered_ns -= weight;
			wanted_ns -= ns;
			if (ns)
				PL_TRY(split_off(m, candidate->sample, ns, call));
		}
	}
	return 0;
}

static int add_estimate(uint32_t sample, uint32_t entry_id, double ns, void *data)
{
	struct matching *m = data;
	struct estimate *estimate = pl_map_get(&m->estimates, entry_id);

	if (!estimate)
		return -ENOMEM;
	estimate->ns += ns;
	return 0;
}

/* The times of the samples tell at which of the thread's entries into the runtime a call is made.
 */
static int take_by_time(struct matching *m, candidate_list all, struct timed_call *call)
{
	pl_map_clear(&m->estimates);
	PL_TRY(pl_run_fit(&(struct pl_fit){ m->overview, &call->periods,
					    pl_slices_of_thread(&m->slices, all.items->thread_id),
					    m->entries_of_samples, add_estimate, .data = m }));
	for (size_t first = 0, end = 0; first < all.count; first = end) {
		const struct estimate *estimate =
			pl_map_find(&m->estimates, all.items[first].entry_id);

		while (end < all.count && all.items[end].entry_id == all.items[first].entry_id)
			end++;
		if (estimate)
			PL_TRY(take(m, (candidate_list){ all.items + first, end - first },
				    (uint64_t)estimate->ns, call));
	}
	return 0;
}

static int find_calls(struct matching *m, uint32_t thread_id)
{
	const pl_gpu_intervals *waits = &m->times.waits;
	struct pl_period window = { m->overview->window.from_ns, pl_shown_end_ns(m->overview) };

	forget_calls(m);
	for (size_t i = pl_find_gpu_interval(waits, thread_id, 0);
	     i < waits->count && waits->items[i].owner_id == thread_id; i++) {
		const struct pl_gpu_interval *wait = &waits->items[i];
		struct timed_call *call = pl_map_get(&m->calls, wait->call);
		struct pl_period period =
			pl_overlap(window, (struct pl_period){ wait->start_ns, wait->end_ns });

		if (!call)
			return -ENOMEM;
		if (!pl_region_passes(&m->regions, wait->region_id))
			continue;
		call->missing_ns += pl_period_length(period);
		PL_TRY(pl_periods_add(&call->periods, period));
	}
	pl_vec_for_each(call, &m->calls) {
		uint32_t id = pl_names_add(&m->samples->texts, call->key, strlen(call->key));

		if (!id)
			return -ENOMEM;
		call->name = pl_names_text(&m->samples->texts, id);
	}
	return 0;
}

static bool is_timed_call(const struct matching *m, const char *name)
{
	pl_vec_for_each(call, &m->calls)
		if (name && strcmp(call->name, name) == 0)
			return true;
	return false;
}

/*
 * What is left under the name of a timed call was no wait, such as a copy that does not block. But
 * calls are not timed while the capture is paused, and then the name is all there is to go by.
 */
static int release_the_rest(struct matching *m, candidate_list all)
{
	pl_vec_for_each(candidate, &all) {
		struct pl_sample_record *sample = &m->samples->samples.items[candidate->sample];
		struct pl_setting setting = m->settings.items[sample->stack_id];

		if (!m->times.pauses.count && candidate->likelihood != BLOCKED_IN_RUNTIME &&
		    setting.role == PL_ROLE_GPU_WAIT && is_timed_call(m, setting.call))
			PL_TRY(recast(m, sample, PL_ROLE_USER, NULL));
	}
	return 0;
}

static int match_thread(struct matching *m, candidate_list all)
{
	PL_TRY(find_calls(m, all.items->thread_id));
	pl_vec_for_each(call, &m->calls)
		PL_TRY(take_by_time(m, all, call));
	pl_vec_for_each(call, &m->calls)
		PL_TRY(take(m, all, call->missing_ns, call));
	return release_the_rest(m, all);
}

static int match(struct pl_profile *profile, const char *region, struct pl_samples *samples,
		 struct pl_setting **settings)
{
	pl_cleanup(free_matching) struct matching m = {
		pl_profile_overview(profile),
		samples,
		{ pl_steal(settings), samples->stacks.count + 1, samples->stacks.count + 1 },
	};

	PL_TRY(pl_region_list_load(profile, region, &m.regions));
	PL_TRY(pl_profile_load_gpu_waits(profile, &m.times));
	PL_TRY(pl_profile_load_gpu_pauses(profile, &m.times));
	pl_vec_for_each(setting, &m.settings)
		setting->may_await_gpu &= m.times.pauses.count > 0;
	PL_TRY(find_candidates(&m));
	PL_TRY(pl_profile_load_slices(profile, samples, m.in_runtime, &m.slices));
	for (size_t first = 0, end = 0; first < m.candidates.count; first = end) {
		struct candidate *candidates = m.candidates.items;

		while (end < m.candidates.count &&
		       candidates[end].thread_id == candidates[first].thread_id)
			end++;
		PL_TRY(match_thread(&m, (candidate_list){ candidates + first, end - first }));
	}
	*settings = pl_steal(&m.settings.items);
	return 0;
}

static void keep_only(struct pl_samples *samples, bool waits)
{
	size_t kept = 0;

	samples->count = samples->weight = 0;
	pl_vec_for_each(sample, &samples->samples) {
		if ((sample->reason != NULL) != waits)
			continue;
		samples->count += sample->count;
		samples->weight += sample->weight;
		samples->samples.items[kept++] = *sample;
	}
	samples->samples.count = kept;
}

int pl_load_activities(struct pl_profile *profile, const struct pl_filter *filter,
		       struct pl_samples *samples, struct pl_setting **settings)
{
	const struct pl_overview *overview = pl_profile_overview(profile);
	bool of_one_state = filter->time == PL_CPU_TIME || filter->time == PL_WAIT_TIME;
	/* The calls are timed by the wall clock, so only wall time can be matched with them. */
	bool matches = overview->has_gpu_waits && pl_has_wall_time(overview) &&
		       (of_one_state || filter->time == PL_WALL_TIME) &&
		       (!filter->region || overview->sampling.has_regions);
	struct pl_filter wide = *filter;

	wide.time = matches ? PL_WALL_TIME : filter->time;
	PL_TRY(pl_filter_samples(profile, &wide, samples));
	*settings = pl_find_settings(samples);
	if (!*settings)
		return pl_fail_memory();
	if (matches)
		PL_TRY(match(profile, filter->region, samples, settings));
	if (matches && of_one_state)
		keep_only(samples, filter->time == PL_WAIT_TIME);
	return 0;
}

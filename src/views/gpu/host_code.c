#include "views/gpu/host_code.h"

#include "base/error.h"
#include "views/gpu/culprits.h"
#include "views/gpu/fit.h"
#include "views/gpu/waits.h"

struct naming {
	struct pl_idleness *idleness;
	struct pl_samples samples;
	struct pl_setting *settings;
	uint32_t *entries;	     /* by stack */
	struct pl_culprit *culprits; /* by stack */
	bool *launches;		     /* by thread */
	enum pl_fit_state *states;   /* by sample */
	bool *wanted;		     /* by sample */
	uint32_t *places;	     /* by sample: the id of one of the `functions` */
	pl_sample_slices slices;
	PL_MAP(struct { struct pl_cause_key key; }) functions; /* Their keys have no device. */
	PL_MAP(struct doing_time {
		struct {
			uint32_t cause_id;
			enum pl_activity activity;
			const char *call;
		} key;
		uint64_t ns;
	})
	doings;

	const struct pl_host_time *time; /* the one at hand */
	uint64_t unnamed_ns;		 /* of that */
	const struct pl_period *gap;	 /* of that, the last one that was counted */
};

static void free_naming(struct naming *n)
{
	pl_samples_free(&n->samples);
	free(n->settings);
	free(n->entries);
	free(n->culprits);
	free(n->launches);
	free(n->wanted);
	free(n->states);
	free(n->places);
	pl_vec_free(&n->slices);
	pl_map_free(&n->functions);
	pl_map_free(&n->doings);
}

bool pl_can_name_host_code(const struct pl_overview *overview)
{
	return pl_samples_are_time(overview) && overview->sampling.slice_ns;
}

/* Replaces a text, unless it is NULL, by the copy that lasts as long as the causes. */
static int keep_text(struct naming *n, const char **text)
{
	uint32_t id = *text ? pl_names_add(&n->idleness->texts, *text, strlen(*text)) : 0;

	if (*text && !id)
		return -ENOMEM;
	*text = id ? pl_names_text(&n->idleness->texts, id) : NULL;
	return 0;
}

static const char *name_of(const struct naming *n, uint32_t function_id)
{
	return function_id ? n->samples.functions.items[function_id - 1].name : NULL;
}

static int find_place(struct naming *n, uint32_t index)
{
	uint32_t stack_id = n->samples.samples.items[index].stack_id;
	struct pl_cause_key key = { 0, n->entries[stack_id] ? PL_CAUSE_RUNTIME : PL_CAUSE_HOST,
				    name_of(n, n->culprits[stack_id].function_id),
				    name_of(n, n->culprits[stack_id].caller_id) };

	PL_TRY(keep_text(n, &key.name));
	PL_TRY(keep_text(n, &key.caller));

	__auto_type function = pl_map_get(&n->functions, key);

	if (!function)
		return -ENOMEM;
	n->places[index] = pl_map_id(&n->functions, function);
	return 0;
}

static struct pl_doing doing_of(const struct naming *n, uint32_t index)
{
	const struct pl_sample_record *sample = &n->samples.samples.items[index];

	return pl_doing_in(n->settings[sample->stack_id], sample->reason);
}

static int load_samples(struct naming *n, struct pl_profile *profile, const pl_host_times *times)
{
	const struct pl_overview *overview = pl_profile_overview(profile);
	struct pl_filter filter = { .time = pl_has_wall_time(overview) ? PL_WALL_TIME : PL_CPU_TIME,
				    .shows_interpreter = true };

	PL_TRY(pl_load_activities(profile, &filter, &n->samples, &n->settings));
	n->entries = pl_find_runtime_entries(&n->samples);
	n->launches = calloc(n->samples.threads.count + 1, sizeof(*n->launches));
	n->wanted = calloc(n->samples.samples.count + 1, sizeof(*n->wanted));
	n->states = calloc(n->samples.samples.count + 1, sizeof(*n->states));
	n->places = calloc(n->samples.samples.count + 1, sizeof(*n->places));
	if (!n->entries || !n->launches || !n->wanted || !n->states || !n->places)
		return pl_fail_memory();
	PL_TRY(pl_find_culprits(profile, &n->samples, n->settings, n->entries, &n->culprits));
	pl_vec_for_each(time, times)
		n->launches[time->key.thread_id] = true;
	for (uint32_t i = 0; i < n->samples.samples.count; i++) {
		const struct pl_sample_record *sample = &n->samples.samples.items[i];
		enum pl_activity activity = doing_of(n, i).activity;

		/* A wait that was not sampled may be in a function that no sample has seen. */
		if (activity == PL_QUEUED || (activity == PL_NOT_SAMPLED && !sample->reason))
			n->states[i] = PL_FIT_GUESSED;
		else
			n->states[i] = sample->reason ? PL_FIT_BLOCKED : PL_FIT_RUNNING;
		/* The parts that were split off as timed waits have no id. */
		n->wanted[i] = n->launches[sample->thread_id] && sample->id && sample->weight;
		if (n->wanted[i])
			PL_TRY(find_place(n, i));
	}
	return pl_profile_load_slices(profile, &n->samples, n->wanted, &n->slices);
}

/* Place 0 is host code with no name. Gives NULL if there is no memory. */
static struct pl_cause *cause_at(struct naming *n, uint32_t place)
{
	struct pl_cause_key key = place ? n->functions.items[place - 1].key :
					  (struct pl_cause_key){ 0, PL_CAUSE_HOST };

	key.device_id = n->time->key.device_id;

	struct pl_cause *cause = pl_map_get(&n->idleness->causes, key);

	if (cause)
		cause->quality = n->slices.count ? PERFLOOM_ESTIMATED : n->time->quality;
	return cause;
}

static int take_time(uint32_t sample, uint32_t place, double estimate, void *data)
{
	struct naming *n = data;
	struct pl_cause *cause = cause_at(n, place);
	struct pl_doing doing = doing_of(n, sample);
	uint64_t ns = pl_min((uint64_t)(estimate + 1), n->unnamed_ns);

	PL_TRY(cause ? keep_text(n, &doing.call) : -ENOMEM);

	struct doing_time *time = pl_map_get(
		&n->doings, { pl_map_id(&n->idleness->causes, cause), doing.activity, doing.call });

	if (!time)
		return -ENOMEM;
	n->unnamed_ns -= ns;
	cause->ns += ns;
	time->ns += ns;
	if (time->ns > cause->doing_ns) {
		cause->doing = doing;
		cause->doing_ns = time->ns;
	}
	return 0;
}

static int take_period(struct pl_period period, uint32_t place, void *data)
{
	struct naming *n = data;
	struct pl_cause *cause = cause_at(n, place);

	if (!cause)
		return -ENOMEM;
	while (n->gap->end_ns <= period.start_ns)
		n->gap++;
	pl_count_part(cause, n->gap->start_ns, period);
	return 0;
}

int pl_blame_host_code(struct pl_profile *profile, const pl_host_times *times,
		       struct pl_idleness *idleness)
{
	const struct pl_overview *overview = pl_profile_overview(profile);
	pl_cleanup(free_naming) struct naming n = { idleness };

	if (times->count && pl_can_name_host_code(overview))
		PL_TRY(load_samples(&n, profile, times));
	pl_vec_for_each(time, times) {
		n.time = time;
		n.gap = time->gaps.items;
		n.unnamed_ns = pl_periods_length(&time->periods);
		PL_TRY(pl_run_fit(
			&(struct pl_fit){ overview, &time->periods,
					  pl_slices_of_thread(&n.slices, time->key.thread_id),
					  n.places, take_time, take_period, &n, n.states }));

		struct pl_cause *unnamed = cause_at(&n, 0);

		if (!unnamed)
			return -ENOMEM;
		unnamed->ns += n.unnamed_ns;
	}
	/* A function may have most of a gap that is longer than all its own time. */
	pl_vec_for_each(cause, &idleness->causes)
		cause->longest.end_ns =
			pl_min(cause->longest.end_ns, cause->longest.start_ns + cause->ns);
	return 0;
}

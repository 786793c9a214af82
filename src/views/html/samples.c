#include "views/html/samples.h"

#include "profile/slices.h"
#include "views/folding.h"
#include "views/gpu/waits.h"
#include "views/html/pruning.h"
#include "views/leads.h"
#include "views/stack_events.h"

/* For each row that a table may have, a page may have this many moments. */
#define MOMENTS_PER_ROW 3

/* The samples of one kind of time, on their way into the page. */
struct loading {
	struct pl_page_samples *page;
	struct pl_moments *moments;
	struct pl_samples samples;
	struct pl_setting *settings; /* NULL for a GPU's work */
	uint32_t *frame_ids;	     /* by stack */
	struct loaded_sample {
		struct pl_doing doing;
		uint32_t owning_stack_id;
		uint32_t sum;  /* an index */
		uint32_t next; /* 1 plus the index of another part of the same record, or 0 */
	} * loaded;
	PL_MAP(struct record {
		struct {
			uint32_t id, is_wait;
		} key;
		uint32_t first; /* as `next` */
		uint64_t weight;
	})
	records;
	bool is_exact;
	uint8_t kinds[PERFLOOM_MAX_EVENTS +
		      1]; /* of the sums of each other event; 0 if it has none */
};

static void free_loading(struct loading *l)
{
	pl_samples_free(&l->samples);
	free(l->settings);
	free(l->frame_ids);
	free(l->loaded);
	pl_map_free(&l->records);
}

void pl_page_samples_free(struct pl_page_samples *samples)
{
	pl_call_tree_free(&samples->tree);
	pl_map_free(&samples->sums);
	pl_vec_free(&samples->of_host.list);
	pl_vec_free(&samples->of_gpu.list);
	pl_vec_free(&samples->idle_threads);
}

static int find_idle_threads(struct loading *l, struct pl_profile *profile)
{
	pl_autofree struct pl_thread_part *threads = NULL;

	PL_TRY(pl_find_leads(profile, &l->samples, l->settings, &threads));
	for (uint32_t id = 1; id <= l->samples.threads.count; id++)
		if (threads[id].is_idle)
			PL_TRY(pl_vec_push(&l->page->idle_threads, id));
	return 0;
}

/* An activity follows from the whole stack, so the interpreter is folded away only after that. */
static int load(struct loading *l, struct pl_profile *profile, struct pl_filter filter)
{
	bool folds = !filter.shows_interpreter;

	filter.shows_interpreter |= filter.time != PL_GPU_TIME;
	PL_TRY(filter.time == PL_GPU_TIME ?
		       pl_filter_samples(profile, &filter, &l->samples) :
		       pl_load_activities(profile, &filter, &l->samples, &l->settings));
	l->loaded = calloc(l->samples.samples.count + 1, sizeof(*l->loaded));
	if (!l->loaded)
		return pl_fail_memory();
	if (filter.time == PL_WALL_TIME && !l->page->tree.by_name)
		PL_TRY(find_idle_threads(l, profile));
	for (size_t i = 0; l->settings && i < l->samples.samples.count; i++) {
		const struct pl_sample_record *sample = &l->samples.samples.items[i];

		l->loaded[i].doing = pl_doing_in(l->settings[sample->stack_id], sample->reason);
	}
	if (folds && l->settings)
		PL_TRY(pl_fold_interpreter(&l->samples));

	pl_autofree struct pl_function_role *roles = pl_find_roles(&l->samples);
	bool has_owners = folds && pl_has_python(&l->samples);

	if (!roles)
		return pl_fail_memory();
	for (size_t i = 0; i < l->samples.samples.count; i++) {
		uint32_t id = l->samples.samples.items[i].stack_id;

		l->loaded[i].owning_stack_id =
			has_owners ? pl_owning_line(&l->samples, roles, id) : id;
	}
	return pl_add_reason_frames(&l->samples);
}

/* Exact counts have no moments, and each event has sums only where it has occurred. */
static int add_exact_sums(struct loading *l, const struct pl_sample_record *sample,
			  struct pl_page_sum_key key)
{
	for (size_t i = 0; i <= l->samples.nr_other_events; i++) {
		uint64_t value = pl_sample_value(&l->samples, sample, i);

		key.kind = l->kinds[i];
		if (!value || (i && !key.kind))
			continue;

		struct pl_page_sum *sum = pl_map_get(&l->page->sums, key);

		if (!sum)
			return -ENOMEM;
		sum->weight += value;
	}
	return 0;
}

static void find_kinds(struct loading *l, const struct pl_overview *overview)
{
	const struct pl_stack_events *offered = &l->page->events;
	struct pl_stack_events own;

	pl_list_stack_events(overview, &own);
	for (size_t i = 1; i < own.count; i++)
		for (size_t j = 1; j < offered->count; j++)
			if (strcmp(own.items[i].name, offered->items[j].name) == 0)
				l->kinds[i] = (uint8_t)(PL_SUM_OF_SECOND_EVENT + j - 1);
}

static int add_sum(struct loading *l, uint32_t index, bool is_old)
{
	const struct pl_sample_record *sample = &l->samples.samples.items[index];
	struct loaded_sample *loaded = &l->loaded[index];
	const struct pl_call_tree *tree = &l->page->tree;
	struct pl_page_sum_key key = {
		tree->by_name ? 0 : sample->thread_id,
		tree->by_name ? 0 : sample->region_id,
		l->frame_ids[sample->stack_id],
		tree->frames.items[l->frame_ids[loaded->owning_stack_id] - 1].key.line_id,
		pl_document_text(tree->document, loaded->doing.call),
		!l->settings   ? PL_SUM_OF_GPU_WORK :
		sample->reason ? PL_SUM_OF_WAITS :
				 PL_SUM_OF_RUNNING,
		(uint8_t)loaded->doing.activity,
		is_old,
	};

	if (l->is_exact)
		return add_exact_sums(l, sample, key);

	struct pl_page_sum *sum = pl_map_get(&l->page->sums, key);
	struct record *record =
		pl_map_get(&l->records, { sample->id ?: sample->split_from, !!sample->reason });

	if (!sum || !record)
		return -ENOMEM;
	sum->count += sample->count;
	sum->weight += sample->weight;
	loaded->sum = pl_map_id(&l->page->sums, sum) - 1;
	loaded->next = record->first;
	record->first = index + 1;
	record->weight += sample->weight;
	return 0;
}

/* If the record has been split, its parts share each moment in proportion. */
static int add_moments(const struct pl_sample_part *part, void *data)
{
	struct loading *l = data;
	const struct record *record = pl_map_find(&l->records, { part->id, part->is_wait });
	uint64_t weight_left = part->weight, whole_left = record ? record->weight : 0;

	for (uint32_t next = record ? record->first : 0; next; next = l->loaded[next - 1].next) {
		const struct pl_sample_record *sample = &l->samples.samples.items[next - 1];
		struct pl_moment moment = {
			part->start_ns,
			pl_minus(part->end_ns, part->start_ns),
			sample->id ? part->count : 0,
			sample->weight < whole_left ?
				pl_mul_div(weight_left, sample->weight, whole_left) :
				weight_left,
			sample->thread_id,
			l->loaded[next - 1].sum,
		};

		weight_left -= moment.weight;
		whole_left -= sample->weight;
		if (moment.count || moment.weight)
			PL_TRY(pl_moments_add(l->moments, moment));
	}
	return 0;
}

static int add_time(struct pl_page_samples *page, struct pl_profile *profile,
		    struct pl_filter filter, bool is_old)
{
	const struct pl_overview *overview = pl_profile_overview(profile);
	bool of_gpu = filter.time == PL_GPU_TIME;
	pl_cleanup(free_loading) struct loading l = { page,
						      of_gpu ? &page->of_gpu : &page->of_host };

	l.is_exact = filter.time == PL_CPU_TIME && pl_has_exact_samples(overview);
	find_kinds(&l, overview);
	PL_TRY(load(&l, profile, filter));
	PL_TRY(pl_call_tree_add(&page->tree, &l.samples, &l.frame_ids));
	for (uint32_t i = 0; i < l.samples.samples.count; i++)
		PL_TRY(add_sum(&l, i, is_old));
	page->times |= 1U << filter.time;
	if (filter.time == PL_WALL_TIME)
		page->times |= 1U << PL_CPU_TIME | 1U << PL_WAIT_TIME;
	if (page->tree.by_name)
		return 0;
	l.moments->limit = MOMENTS_PER_ROW * page->tree.document->limit;
	l.moments->wall_ns = pl_min(overview->run.wall_ns, INT64_MAX);
	if (!of_gpu)
		l.moments->slice_ns = pl_max(l.moments->slice_ns, overview->sampling.slice_ns);
	return pl_profile_each_part(profile, filter.time, add_moments, &l);
}

int pl_page_samples_add(struct pl_page_samples *samples, struct pl_profile *profile,
			const struct pl_filter *filter, bool is_old)
{
	/* Wall time brings running and waiting time along. */
	static const enum pl_time times[] = { PL_WALL_TIME, PL_CPU_TIME, PL_WAIT_TIME,
					      PL_GPU_TIME };
	bool has_event = pl_profile_overview(profile)->sampling.event;

	samples->times = 0;
	for (size_t i = 0; i < ARRAY_SIZE(times); i++) {
		struct pl_filter of_one = *filter;

		if (samples->times & 1U << times[i] || (times[i] == PL_CPU_TIME && !has_event))
			continue;
		of_one.time = times[i];

		/* ENOENT means that what the filter leaves of the profile has no such time. */
		int err = add_time(samples, profile, of_one, is_old);

		if (err && (err != -ENOENT || times[i] == filter->time))
			return err;
	}
	return 0;
}

static int write_sums(const struct pl_page_samples *samples, const uint32_t *places, json_t *object)
{
	pl_autolist struct pl_list sums = { { "thread", "region", "frame", "line", "call", "kind",
					      "activity", "isOld", "count", "weight" } };
	pl_autolist struct pl_list idle = { { "thread" } };

	pl_vec_for_each(s, &samples->sums)
		pl_list_add(&sums, s->key.thread_id, s->key.region_id, places[s->key.frame_id],
			    s->key.line_id, s->key.call, s->key.kind, s->key.activity,
			    s->key.is_old, s->count, s->weight);
	pl_vec_for_each(id, &samples->idle_threads)
		pl_list_add(&idle, *id);
	PL_TRY(pl_document_take_list(samples->tree.document, object, "idle", &idle));
	return pl_document_take_list(samples->tree.document, object, "sums", &sums);
}

int pl_page_samples_write(struct pl_page_samples *samples, const struct pl_filter *filter)
{
	static const char *const names[] = { [PL_CPU_TIME] = "cpu",
					     [PL_WAIT_TIME] = "wait",
					     [PL_WALL_TIME] = "wall",
					     [PL_GPU_TIME] = "gpu" };
	struct pl_document *document = samples->tree.document;

	PL_TRY(pl_prune_page_samples(samples));

	json_t *object =
		json_pack("{ss? s[] s[] s[] sf s{so so so}}", "time", names[filter->time], "times",
			  "events", "activities", "leastShare", samples->least_share, "filter",
			  "pid", pl_json_number(filter->pid), "tid", pl_json_number(filter->tid),
			  "region", pl_json_text(filter->region));

	PL_TRY(pl_json_set(document->root, "samples", object));
	for (enum pl_time time = PL_CPU_TIME; time <= PL_GPU_TIME; time++)
		if (samples->times & 1U << time)
			PL_TRY(pl_json_append(json_object_get(object, "times"),
					      json_string(names[time])));
	for (size_t i = 0; i < samples->events.count; i++)
		PL_TRY(pl_json_append(
			json_object_get(object, "events"),
			json_pack("{ss ss}", "name", samples->events.items[i].name, "quality",
				  pl_quality_name(samples->events.items[i].total.quality))));
	for (enum pl_activity activity = 0; activity < PL_NR_ACTIVITIES; activity++)
		PL_TRY(pl_json_append(json_object_get(object, "activities"),
				      json_string(pl_activity_name(activity))));

	pl_autofree uint32_t *places = pl_call_tree_places(&samples->tree);

	if (!places)
		return pl_fail_memory();
	PL_TRY(pl_call_tree_write(&samples->tree, places, object));
	PL_TRY(write_sums(samples, places, object));
	PL_TRY(pl_moments_write(&samples->of_host, document, object, "hostMoments"));
	return pl_moments_write(&samples->of_gpu, document, object, "gpuMoments");
}

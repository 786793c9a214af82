#include "profile/regions.h"

#include "base/error.h"
#include "base/progress.h"
#include "profile/database.h"
#include "profile/sort_keys.h"

struct walk {
	union {
		pl_use_visitor *use;
		pl_last_region_visitor *last;
	} visit;
	void *data;
};

int pl_profile_each_region(struct pl_profile *profile, pl_region_visitor *visit, void *data)
{
	PL_TRY(pl_profile_load_labels(profile));
	pl_vec_for_each(region, &profile->regions)
		PL_TRY(visit(region, data));
	return 0;
}

struct use_figures {
	struct pl_figure wholes[PL_MAX_REGION_EVENTS], selves[PL_MAX_REGION_EVENTS];
};

static int take_count(struct pl_profile *profile, void *record, void *data)
{
	const struct pl_count_record *count = record;
	struct use_figures *figures = data;

	figures->wholes[count->event_id - 1] = count->figure;
	figures->selves[count->event_id - 1] =
		(struct pl_figure){ count->self, count->figure.quality };
	return 0;
}

static int visit_use(struct pl_profile *profile, void *record, void *data)
{
	const struct walk *walk = data;
	struct pl_use_record *use = record;
	struct use_figures figures;

	for (size_t i = 0; i < profile->overview.region_events.count; i++)
		figures.wholes[i] = figures.selves[i] = PL_NO_FIGURE;
	PL_TRY(pl_profile_look_up(profile, PL_TABLE_region_count, use->id, take_count, &figures));
	use->sum.wholes = figures.wholes;
	use->sum.selves = figures.selves;
	use->thread = pl_label_of_thread(profile, use->thread_id);
	return walk->visit.use(use, walk->data);
}

int pl_profile_each_use(struct pl_profile *profile, pl_use_visitor *visit, void *data)
{
	PL_TRY(pl_profile_load_labels(profile));
	return pl_profile_each_row(profile, PL_TABLE_region_use,
				   PL_JOIN_THREAD "JOIN process p ON p.id = t.process_id "
						  "ORDER BY p.rank, p.id, t.id, region_id",
				   0, visit_use, &(struct walk){ { .use = visit }, data });
}

/* Spans are held and sorted here, since SQLite takes several times as long to sort them. */
struct held_spans {
	enum pl_order order;
	PL_VEC(struct held_span {
		uint64_t id, start_ns, end_ns;
		uint32_t thread_id, region_id;
	})
	spans;
	PL_VEC(struct pl_sort_key) keys;
};

static void free_held_spans(struct held_spans *held)
{
	pl_vec_free(&held->spans);
	pl_vec_free(&held->keys);
}

static int hold_span(struct pl_profile *profile, void *record, void *data)
{
	const struct pl_span_record *span = record;
	struct pl_window window = profile->overview.window;
	struct held_spans *held = data;
	uint64_t end_ns = span->end_ns != PERFLOOM_UNKNOWN ?
				  span->end_ns :
				  profile->threads.items[span->thread_id - 1].end_ns;

	if (end_ns < window.from_ns ||
	    (window.to_ns && window.to_ns < profile->overview.run.wall_ns &&
	     span->start_ns != PERFLOOM_UNKNOWN && span->start_ns >= window.to_ns))
		return 0;
	/* An unknown start wraps round to 0, and so comes first. */
	PL_TRY(pl_vec_push(&held->keys,
			   (struct pl_sort_key){ span->start_ns + 1, held->spans.count }));
	return pl_vec_push(&held->spans, (struct held_span){ span->id, span->start_ns, span->end_ns,
							     (uint32_t)span->thread_id,
							     (uint32_t)span->region_id });
}

static uint64_t length_of(const struct pl_profile *profile, const struct held_span *span)
{
	uint64_t end_ns = span->end_ns;

	if (end_ns == PERFLOOM_UNKNOWN)
		end_ns = profile->threads.items[span->thread_id - 1].end_ns;
	if (end_ns == PERFLOOM_UNKNOWN)
		end_ns = profile->overview.run.wall_ns;
	return span->start_ns == PERFLOOM_UNKNOWN ? PERFLOOM_UNKNOWN :
						    pl_minus(end_ns, span->start_ns);
}

/* The sort is stable, so the order by start, which comes first, decides between equal keys. */
static int sort_spans(const struct pl_profile *profile, struct held_spans *held)
{
	PL_TRY(pl_sort_keys(held->keys.items, held->keys.count));
	pl_vec_for_each(key, &held->keys) {
		const struct held_span *span = &held->spans.items[key->index];
		uint64_t process_id = profile->threads.items[span->thread_id - 1].process_id;

		key->value = held->order == PL_BY_TIME ? process_id << 32 | span->thread_id :
							 ~(length_of(profile, span) + 1);
	}
	return pl_sort_keys(held->keys.items, held->keys.count);
}

int pl_profile_each_span(struct pl_profile *profile, enum pl_order order, pl_span_visitor *visit,
			 void *data)
{
	pl_cleanup(free_held_spans) struct held_spans held = { order };

	PL_TRY(pl_profile_load_labels(profile));
	PL_TRY(pl_profile_each_row(profile, PL_TABLE_span, "ORDER BY x.rowid", 0, hold_span,
				   &held));
	PL_TRY(sort_spans(profile, &held));
	pl_vec_for_each(key, &held.keys) {
		const struct held_span *span = &held.spans.items[key->index];
		struct pl_span_record record = {
			span->id,
			span->thread_id,
			span->region_id,
			span->start_ns,
			span->end_ns,
			length_of(profile, span),
			profile->regions.items[span->region_id - 1].name,
			pl_label_of_thread(profile, span->thread_id),
		};

		pl_progress("reading the profile", 0, 0);
		PL_TRY(visit(&record, data));
	}
	return 0;
}

static int visit_last_region(struct pl_profile *profile, void *record, void *data)
{
	const struct walk *walk = data;
	struct pl_last_region_record *last = record;

	last->name = profile->regions.items[last->region_id - 1].name;
	last->thread = pl_label_of_thread(profile, last->thread_id);
	return walk->visit.last(last, walk->data);
}

int pl_profile_each_last_region(struct pl_profile *profile, pl_last_region_visitor *visit,
				void *data)
{
	PL_TRY(pl_profile_load_labels(profile));
	return pl_profile_each_row(profile, PL_TABLE_last_region,
				   PL_JOIN_THREAD PL_ORDER_BY_THREAD ", x.rowid", 0,
				   visit_last_region, &(struct walk){ { .last = visit }, data });
}

#include "profile/regions.h"

#include "profile/database.h"

#define SPANS_IN_WINDOW \
	PL_JOIN_THREAD  \
	"WHERE ifnull(x.start_ns, 0) < :to AND coalesce(x.end_ns, t.end_ns, :from) >= :from "

/* A span that never ended has lasted to the end of its thread, or of the run. */
#define SPAN_LENGTH "coalesce(x.end_ns, t.end_ns, (SELECT wall_ns FROM run)) - x.start_ns"

struct walk {
	union {
		pl_use_visitor *use;
		pl_span_visitor *span;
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

static int visit_span(struct pl_profile *profile, void *record, void *data)
{
	const struct walk *walk = data;
	struct pl_span_record *span = record;

	span->name = profile->regions.items[span->region_id - 1].name;
	span->thread = pl_label_of_thread(profile, span->thread_id);
	return walk->visit.span(span, walk->data);
}

int pl_profile_each_span(struct pl_profile *profile, enum pl_order order, pl_span_visitor *visit,
			 void *data)
{
	PL_TRY(pl_profile_load_labels(profile));
	return pl_profile_each_row(profile, PL_TABLE_span,
				   order == PL_BY_TIME ? SPANS_IN_WINDOW PL_ORDER_BY_THREAD
					   ", x.start_ns, x.rowid" :
							 SPANS_IN_WINDOW
					   "ORDER BY " SPAN_LENGTH " DESC, x.start_ns, x.rowid",
				   0, visit_span, &(struct walk){ { .span = visit }, data });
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

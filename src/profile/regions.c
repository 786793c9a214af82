#include "profile/regions.h"

#include "base/error.h"
#include "profile/insert.h"

void pl_profile_add_region_event(struct pl_profile *profile, uint64_t id,
				 const struct pl_event_record *event)
{
	PL_INSERT(profile, "region_event", PL_NUMBER(id), PL_STRING(event->name),
		  PL_STRING(event->unit), PL_NUMBER(event->user_only));
}

void pl_profile_add_region(struct pl_profile *profile, const struct pl_region_record *region)
{
	PL_INSERT(profile, "region", PL_NUMBER(region->id),
		  PL_NUMBER(region->parent_id ? region->parent_id : PERFLOOM_UNKNOWN),
		  PL_STRING(region->name));
}

void pl_profile_add_span(struct pl_profile *profile, const struct pl_span_record *span)
{
	PL_INSERT(profile, "span", PL_NUMBER(span->thread_id), PL_NUMBER(span->region_id),
		  PL_NUMBER(span->start_ns), PL_NUMBER(span->end_ns));
}

void pl_profile_add_frame(struct pl_profile *profile, const struct pl_frame_record *frame)
{
	PL_INSERT(profile, "last_region", PL_NUMBER(frame->thread_id), PL_NUMBER(frame->region_id),
		  PL_NUMBER(frame->open_ns), PL_NUMBER(frame->leaving),
		  PL_NUMBER(frame->unrecorded));
}

void pl_profile_add_use(struct pl_profile *profile, const struct pl_use_record *use,
			const uint64_t *event_ids, size_t count)
{
	PL_INSERT(profile, "region_use", PL_NUMBER(PERFLOOM_UNKNOWN), PL_NUMBER(use->region_id),
		  PL_NUMBER(use->thread_id), PL_NUMBER(use->calls), PL_NUMBER(use->open),
		  PL_NUMBER(use->wall_ns), PL_NUMBER(use->self_wall_ns));

	uint64_t id = (uint64_t)sqlite3_last_insert_rowid(profile->db);

	for (size_t i = 0; i < count; i++) {
		bool repeated = false;

		for (size_t earlier = 0; earlier < i; earlier++)
			repeated |= event_ids[earlier] == event_ids[i];
		if (event_ids[i] && !repeated && use->wholes[i].value <= INT64_MAX)
			PL_INSERT(profile, "region_count", PL_NUMBER(id), PL_NUMBER(event_ids[i]),
				  PL_NUMBER(use->selves[i].value), PL_FIGURE(use->wholes[i]));
	}
}

struct walk {
	union {
		pl_region_visitor *region;
		pl_use_visitor *use;
		pl_span_visitor *span;
		pl_frame_visitor *frame;
	} visit;
	void *data;
	uint64_t count;
	sqlite3_stmt *counts;
};

static int read_region(struct pl_profile *profile, sqlite3_stmt *row, void *data)
{
	struct walk *walk = data;
	struct pl_region_record region = { pl_column_number(row, 0), pl_column_number(row, 1),
					   pl_column_text(profile, row, 2) };

	if (region.id != ++walk->count || region.parent_id >= region.id)
		return pl_fail(EINVAL, "%s is damaged: its regions are misnumbered", profile->path);
	return walk->visit.region(&region, walk->data);
}

int pl_profile_each_region(struct pl_profile *profile, pl_region_visitor *visit, void *data)
{
	return pl_profile_query(profile,
				"SELECT id, coalesce(parent_id, 0), name FROM region ORDER BY id",
				read_region, &(struct walk){ { .region = visit }, data });
}

static int read_counts(struct pl_profile *profile, sqlite3_stmt *counts, uint64_t id,
		       struct pl_figure *wholes, struct pl_figure *selves)
{
	size_t nr_events = profile->overview.region_events.count;

	for (size_t i = 0; i < nr_events; i++)
		wholes[i] = selves[i] = PL_NO_FIGURE;
	sqlite3_bind_int64(counts, 1, (int64_t)id);
	while (sqlite3_step(counts) == SQLITE_ROW) {
		uint64_t index = pl_column_number(counts, 0) - 1;

		if (index >= nr_events)
			continue;
		wholes[index] = pl_column_figure(counts, 2);
		selves[index] =
			(struct pl_figure){ pl_column_number(counts, 1), wholes[index].quality };
	}
	return sqlite3_reset(counts) == SQLITE_OK ? 0 : pl_profile_fail(profile);
}

static int read_use(struct pl_profile *profile, sqlite3_stmt *row, void *data)
{
	struct walk *walk = data;
	struct pl_figure wholes[PL_MAX_REGION_EVENTS], selves[PL_MAX_REGION_EVENTS];
	struct pl_use_record use = {
		.region_id = pl_column_number(row, 1),
		.thread_id = pl_column_number(row, 2),
		.calls = pl_column_number(row, 3),
		.open = pl_column_number(row, 4),
		.wall_ns = pl_column_number(row, 5),
		.self_wall_ns = pl_column_number(row, 6),
		.wholes = wholes,
		.selves = selves,
		.thread = pl_column_thread(profile, row, 7),
	};
	int err = read_counts(profile, walk->counts, pl_column_number(row, 0), wholes, selves);

	return err ? err : walk->visit.use(&use, walk->data);
}

int pl_profile_each_use(struct pl_profile *profile, pl_use_visitor *visit, void *data)
{
	pl_autofinalize sqlite3_stmt *counts = NULL;

	if (sqlite3_prepare_v2(
		    profile->db,
		    "SELECT event_id, self, value, quality FROM region_count WHERE use_id = ?", -1,
		    &counts, NULL))
		return pl_profile_fail(profile);
	return pl_profile_query(
		profile,
		"SELECT u.id, region_id, thread_id, calls, open, wall_ns, self_wall_ns, " PL_THREAD_COLUMNS
		"FROM region_use u " PL_JOIN_THREAD "ORDER BY p.id, t.id, region_id",
		read_use, &(struct walk){ { .use = visit }, data, 0, counts });
}

static int read_span(struct pl_profile *profile, sqlite3_stmt *row, void *data)
{
	struct walk *walk = data;
	struct pl_span_record span = {
		pl_column_number(row, 0),	 pl_column_number(row, 1),
		pl_column_number(row, 2),	 pl_column_number(row, 3),
		pl_column_text(profile, row, 4), pl_column_thread(profile, row, 5),
	};

	return walk->visit.span(&span, walk->data);
}

int pl_profile_each_span(struct pl_profile *profile, pl_span_visitor *visit, void *data)
{
	return pl_profile_query(
		profile,
		"SELECT thread_id, region_id, s.start_ns, s.end_ns, r.name, " PL_THREAD_COLUMNS
		"FROM span s JOIN region r ON r.id = region_id " PL_JOIN_THREAD
		"ORDER BY p.id, t.id, s.start_ns, s.rowid",
		read_span, &(struct walk){ { .span = visit }, data });
}

static int read_frame(struct pl_profile *profile, sqlite3_stmt *row, void *data)
{
	struct walk *walk = data;
	struct pl_frame_record frame = {
		pl_column_number(row, 0),	   pl_column_number(row, 1),
		pl_column_number(row, 2),	   sqlite3_column_int(row, 3),
		pl_column_number(row, 4),	   pl_column_text(profile, row, 5),
		pl_column_thread(profile, row, 6),
	};

	return walk->visit.frame(&frame, walk->data);
}

int pl_profile_each_frame(struct pl_profile *profile, pl_frame_visitor *visit, void *data)
{
	return pl_profile_query(
		profile,
		"SELECT thread_id, region_id, open_ns, leaving, unrecorded, r.name, " PL_THREAD_COLUMNS
		"FROM last_region l JOIN region r ON r.id = region_id " PL_JOIN_THREAD
		"ORDER BY p.id, t.id, l.rowid",
		read_frame, &(struct walk){ { .frame = visit }, data });
}

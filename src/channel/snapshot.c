#include "channel/snapshot.h"

#define STRING(x) #x
#define NUMBER(x) STRING(x)

const struct pl_mishap_text pl_mishap_texts[PL_NR_MISHAPS] = {
	[PL_TOO_DEEP] = { "region-depth",
			  "region calls were more than " NUMBER(
				  PERFLOOM_MAX_REGION_DEPTH) " deep; their time is in the deepest region that is shown." },
	[PL_NO_ROOM] = { "region-count",
			 "region calls found no room, past " NUMBER(
				 PERFLOOM_MAX_REGIONS) " distinct regions of a thread or out of memory; their time is in their parents." },
	[PL_NAME_CUT] = { "region-names",
			  "region names were cut to " NUMBER(PERFLOOM_MAX_REGION_NAME) " bytes." },
	[PL_BAD_END] = { "region-ends",
			 "region ends did not match the innermost open region, and were ignored." },
	[PL_SPAN_DROPPED] = { "timeline",
			      "region calls came after the timeline was full. They count in the totals; '--timeline=N' keeps more." },
};

static int compare_offset(const void *offset, const void *region)
{
	return pl_compare(*(const uint64_t *)offset,
			  ((const struct pl_snapshot_region *)region)->offset);
}

struct pl_snapshot_region *pl_snapshot_find(const struct pl_snapshot *snapshot, uint64_t offset)
{
	if (!snapshot->regions.count)
		return NULL;
	return bsearch(&offset, snapshot->regions.items, snapshot->regions.count,
		       sizeof(snapshot->regions.items[0]), compare_offset);
}

struct source {
	const struct pl_track *track;
	struct pl_horizon horizon;
	const struct pl_node *node;
	struct pl_node copy;
	bool open;
};

/* How long the thread has been off its CPU since its last mark. If that is unknown, all along. */
static uint64_t idle_since_mark_ns(const struct pl_track *track, struct pl_horizon horizon)
{
	uint64_t most = pl_mul_q32(pl_minus(horizon.ticks, track->marked), horizon.scale);
	uint64_t passed =
		pl_mul_q32(pl_minus(horizon.ticks, track->cpu_clock.ticks), horizon.scale);

	if (!pl_known(horizon.cpu_ns))
		return most;
	return pl_min(most, pl_minus(passed, pl_minus(horizon.cpu_ns.value, track->cpu_clock.ns)));
}

static int64_t read_idle_ns(const struct source *from)
{
	const struct pl_node *node = &from->copy;
	uint64_t scale = from->horizon.scale, ticks = (uint64_t)node->idle;
	uint64_t ns = node->idle < 0 ? -pl_mul_q32(-ticks, scale) : pl_mul_q32(ticks, scale);

	if (node->offset == pl_top_node(from->track->top))
		ns += idle_since_mark_ns(from->track, from->horizon);
	return (int64_t)ns;
}

static struct pl_figure read_event(const struct source *from, size_t index)
{
	const struct pl_meter *meters =
		(const void *)((const char *)from->node + pl_node_size(from->copy.length, 0));
	uint8_t quality = from->track->qualities[index];

	if (from->copy.detached || quality >= PL_NR_QUALITIES)
		return PL_NO_FIGURE;
	/* Only the thread itself can read its counters, so they lack a call that is open. */
	return (struct pl_figure){ READ_ONCE(meters[index].total),
				   from->open ? PERFLOOM_PARTIAL : quality };
}

static int add_region(struct pl_snapshot *snapshot, const struct source *from, size_t parent)
{
	const struct pl_node *node = &from->copy;
	uint64_t scale = from->horizon.scale;
	uint64_t age_ns = from->open ? pl_node_age(node, from->horizon.ticks, scale) : 0;
	struct pl_snapshot_region region = {
		node->offset,
		parent,
		from->node->name,
		node->length,
		.age_ns = age_ns,
		.idle_ns = read_idle_ns(from),
		.sum = { .calls = node->calls,
			 .open = (uint64_t)node->left_open + from->open,
			 .wall_ns = pl_mul_q32(node->wall.total, scale) + age_ns,
			 .min_wall_ns = PERFLOOM_UNKNOWN,
			 .max_wall_ns = PERFLOOM_UNKNOWN,
			 .in_team = node->joined && !node->calls },
	};

	/* Its value follows from the wall and idle times, in work_out_self(). */
	struct pl_figure cpu = { 0, from->open ? from->horizon.cpu_ns.quality : PERFLOOM_MEASURED };

	if (node->calls)
		region.sum.max_wall_ns = pl_max(pl_mul_q32(node->longest, scale), age_ns);
	if (node->calls && node->shortest != UINT64_MAX)
		region.sum.min_wall_ns = pl_mul_q32(node->shortest, scale);
	PL_TRY(pl_vec_push(&snapshot->regions, region));
	PL_TRY(pl_vec_push(&snapshot->figures, node->detached ? PL_NO_FIGURE : cpu));
	for (size_t i = 1; i < snapshot->nr_events; i++)
		PL_TRY(pl_vec_push(&snapshot->figures, read_event(from, i - 1)));
	for (size_t i = 0; i < snapshot->nr_events; i++)
		PL_TRY(pl_vec_push(&snapshot->figures, (struct pl_figure){ 0 }));
	return 0;
}

/* At first `*self` is the sum over the children. A torn read may have made that the larger one. */
static void split(uint64_t *whole, uint64_t *self)
{
	*whole = pl_max(*whole, *self);
	*self = *whole - *self;
}

static void work_out_self(struct pl_region_sum *sum, int64_t idle_ns, size_t nr_events)
{
	struct pl_figure *cpu = &sum->wholes[0];

	split(&sum->wall_ns, &sum->self_wall_ns);
	if (pl_known(*cpu)) {
		int64_t own = (int64_t)(sum->self_wall_ns - (uint64_t)idle_ns);

		cpu->value = sum->selves[0].value + (uint64_t)(own < 0 ? 0 : own);
	}
	for (size_t i = 0; i < nr_events; i++) {
		if (pl_known(sum->wholes[i]))
			split(&sum->wholes[i].value, &sum->selves[i].value);
		else
			sum->selves[i] = PL_NO_FIGURE;
		sum->selves[i].quality = sum->wholes[i].quality;
	}
}

/* Backwards, so that each region is done after its children have added themselves to it. */
static void work_out_selves(struct pl_snapshot *snapshot)
{
	size_t nr_events = snapshot->nr_events;
	struct pl_figure *figures = snapshot->figures.items;

	pl_vec_for_each(region, &snapshot->regions) {
		region->sum.wholes = figures;
		region->sum.selves = figures + nr_events;
		figures += 2 * nr_events;
	}
	for (size_t index = snapshot->regions.count; index--;) {
		struct pl_snapshot_region *region = &snapshot->regions.items[index];

		work_out_self(&region->sum, region->idle_ns, nr_events);
		if (!region->parent)
			continue;

		struct pl_region_sum *parent = &snapshot->regions.items[region->parent - 1].sum;

		parent->self_wall_ns += region->sum.wall_ns;
		for (size_t i = 0; i < nr_events; i++)
			if (pl_known(region->sum.wholes[i]))
				parent->selves[i].value += region->sum.wholes[i].value;
	}
}

typedef PL_VEC(uint64_t) offset_list;

/* The innermost comes first, and has the highest offset. */
static int list_open(struct pl_cursor cursor, const struct pl_track *track, offset_list *open)
{
	struct pl_node node;

	for (uint64_t offset = pl_top_node(track->top);
	     open->count < PERFLOOM_MAX_REGION_DEPTH && pl_cursor_node(&cursor, offset, 0, &node) &&
	     node.parent;
	     offset = node.parent)
		PL_TRY(pl_vec_push(open, offset));
	return 0;
}

int pl_snapshot_take(struct pl_snapshot *snapshot, struct pl_cursor *cursor,
		     const struct pl_image *image, const struct pl_track *track,
		     struct pl_horizon horizon)
{
	struct source from = { track, horizon };
	pl_autovec offset_list open = { 0 };

	snapshot->nr_events = 1 + (size_t)image->nr_events;
	snapshot->regions.count = snapshot->figures.count = 0;
	PL_TRY(list_open(*cursor, track, &open));
	from.node = pl_cursor_node(cursor, track->root, 0, &from.copy);
	while (from.node &&
	       (from.node = pl_cursor_node(cursor, from.copy.next, image->nr_events, &from.copy))) {
		const struct pl_snapshot_region *parent =
			pl_snapshot_find(snapshot, from.copy.parent);

		if (!parent && from.copy.parent != track->root) {
			pl_cursor_fail(cursor);
			break;
		}
		from.open = open.count && open.items[open.count - 1] == from.copy.offset;
		open.count -= from.open;
		PL_TRY(add_region(snapshot, &from,
				  parent ? (size_t)(parent - snapshot->regions.items) + 1 : 0));
	}
	work_out_selves(snapshot);
	return 0;
}

static void subtract_figure(struct pl_figure *figure, struct pl_figure earlier)
{
	if (pl_known(*figure) && pl_known(earlier))
		*figure = (struct pl_figure){ pl_minus(figure->value, earlier.value),
					      pl_worse(figure->quality, earlier.quality) };
}

/* Nodes are only ever added at the end, so the two lists start alike. */
void pl_snapshot_subtract(struct pl_snapshot *snapshot, const struct pl_snapshot *earlier)
{
	for (size_t i = 0; i < pl_min(snapshot->regions.count, earlier->regions.count); i++) {
		const struct pl_snapshot_region *was = &earlier->regions.items[i];
		struct pl_snapshot_region *region = &snapshot->regions.items[i];
		struct pl_region_sum *sum = &region->sum;

		sum->calls = pl_minus(sum->calls, was->sum.calls);
		sum->open = pl_minus(sum->open, was->sum.open - (was->age_ns != 0));
		sum->wall_ns = pl_minus(sum->wall_ns, was->sum.wall_ns);
		sum->self_wall_ns = pl_minus(sum->self_wall_ns, was->sum.self_wall_ns);
		sum->min_wall_ns = sum->max_wall_ns = PERFLOOM_UNKNOWN;
		for (size_t event = 0; event < snapshot->nr_events; event++) {
			subtract_figure(&sum->wholes[event], was->sum.wholes[event]);
			subtract_figure(&sum->selves[event], was->sum.selves[event]);
		}
	}
}

void pl_snapshot_free(struct pl_snapshot *snapshot)
{
	pl_vec_free(&snapshot->regions);
	pl_vec_free(&snapshot->figures);
}

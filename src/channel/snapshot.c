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

/* The meter as an end at `reading` would leave it. */
static uint64_t ended_at(struct pl_meter meter, uint64_t reading)
{
	return meter.total + pl_minus(reading, meter.total - meter.base);
}

static struct pl_figure read_meter(const struct source *from, size_t meter)
{
	const struct pl_node *node = &from->copy;
	struct pl_figure cpu = from->horizon.cpu_ns;

	if (meter == PL_METER_WALL)
		return pl_measured(pl_mul_q32(
			from->open ? ended_at(node->wall, from->horizon.ticks) : node->wall.total,
			from->horizon.scale));
	if (node->detached)
		return PL_NO_FIGURE;
	if (meter == PL_METER_CPU && from->open)
		return (struct pl_figure){ pl_known(cpu) ? ended_at(node->cpu, cpu.value) :
							   node->cpu.total,
					   cpu.quality };
	if (meter == PL_METER_CPU)
		return pl_measured(node->cpu.total);

	const struct pl_meter *meters =
		(const void *)((const char *)from->node + pl_node_size(node->length, 0));
	uint8_t quality = from->track->qualities[meter - PL_FIXED_METERS];

	if (quality >= PL_NR_QUALITIES)
		return PL_NO_FIGURE;
	/* Only the thread itself can read its counters. */
	return (struct pl_figure){ READ_ONCE(meters[meter - PL_FIXED_METERS].total),
				   from->open ? PERFLOOM_PARTIAL : quality };
}

static int add_region(struct pl_snapshot *snapshot, const struct source *from, size_t parent)
{
	const struct pl_node *node = &from->copy;
	struct pl_snapshot_region region = {
		.offset = node->offset,
		.parent = parent,
		.name = from->node->name,
		.length = node->length,
		.calls = node->calls,
		.open = (uint64_t)node->left_open + from->open,
		.on_stack = from->open,
		.age_ns = from->open ? pl_node_age(node, from->horizon.ticks, from->horizon.scale) :
				       0,
	};
	int err = pl_vec_push(&snapshot->regions, region);

	for (size_t i = 0; !err && i < snapshot->nr_meters; i++)
		err = pl_vec_push(&snapshot->figures, read_meter(from, i));
	/* Until work_out_selves(), these sum up the children. */
	for (size_t i = 0; !err && i < snapshot->nr_meters; i++)
		err = pl_vec_push(&snapshot->figures, (struct pl_figure){ 0 });
	return err;
}

static void work_out_selves(struct pl_snapshot *snapshot)
{
	size_t nr_meters = snapshot->nr_meters;

	for (size_t index = snapshot->regions.count; index--;) {
		const struct pl_snapshot_region *region = &snapshot->regions.items[index];
		struct pl_figure *wholes = pl_snapshot_figures(snapshot, index),
				 *selves = wholes + nr_meters;

		for (size_t i = 0; i < nr_meters; i++) {
			if (!pl_known(wholes[i])) {
				selves[i] = PL_NO_FIGURE;
				continue;
			}
			wholes[i].value = pl_max(wholes[i].value, selves[i].value);
			selves[i] = (struct pl_figure){ wholes[i].value - selves[i].value,
							wholes[i].quality };
			if (region->parent)
				pl_snapshot_figures(snapshot, region->parent - 1)[nr_meters + i]
					.value += wholes[i].value;
		}
	}
}

typedef PL_VEC(uint64_t) offset_list;

/* The innermost first, which is also the highest. */
static int list_open(const struct pl_cursor *cursor, const struct pl_track *track,
		     offset_list *open)
{
	struct pl_cursor own = *cursor;
	uint64_t offset = track->top & ~(uint64_t)PL_TOP_LEAVING;
	struct pl_node node;
	int err = 0;

	for (; !err && open->count < PERFLOOM_MAX_REGION_DEPTH &&
	       pl_cursor_node(&own, offset, 0, &node) && node.parent;
	     offset = node.parent)
		err = pl_vec_push(open, offset);
	return err;
}

int pl_snapshot_take(struct pl_snapshot *snapshot, struct pl_cursor *cursor,
		     const struct pl_image *image, const struct pl_track *track,
		     struct pl_horizon horizon)
{
	struct source from = { track, horizon };
	offset_list open = { 0 };
	int err = list_open(cursor, track, &open);

	snapshot->nr_meters = PL_FIXED_METERS + image->nr_events;
	snapshot->regions.count = snapshot->figures.count = 0;
	from.node = pl_cursor_node(cursor, track->root, 0, &from.copy);
	while (!err && from.node &&
	       (from.node = pl_cursor_node(cursor, from.copy.next, image->nr_events, &from.copy))) {
		const struct pl_snapshot_region *parent =
			pl_snapshot_find(snapshot, from.copy.parent);

		if (!parent && from.copy.parent != track->root) {
			cursor->damaged = true;
			break;
		}
		from.open = open.count && open.items[open.count - 1] == from.copy.offset;
		open.count -= from.open;
		err = add_region(snapshot, &from,
				 parent ? (size_t)(parent - snapshot->regions.items) + 1 : 0);
	}
	pl_vec_free(&open);
	if (!err)
		work_out_selves(snapshot);
	return err;
}

void pl_snapshot_free(struct pl_snapshot *snapshot)
{
	pl_vec_free(&snapshot->regions);
	pl_vec_free(&snapshot->figures);
}

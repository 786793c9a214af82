/* Growing a thread's tree of regions and timeline. */
#include "base/usage.h"
#include "regions/position.h"
#include "regions/tracer.h"

#define FIRST_BLOCK 1024
#define LARGEST_BLOCK (64 << 10)
#define FEWEST_CHILDREN 8
#define FEWEST_SPANS 2
#define MOST_SPANS 2048

/* Blocks double, so that neither ten thousand small threads nor one large one waste much. */
struct pl_block pl_tracer_take(struct pl_tracer *tracer, uint64_t size)
{
	if (size > tracer->spare.size) {
		uint64_t step = pl_min(pl_max(tracer->bytes_taken, FIRST_BLOCK), LARGEST_BLOCK);

		tracer->spare = pl_arena_take(pl_max(size, step));
		tracer->bytes_taken += tracer->spare.size;
	}
	return tracer->spare.memory ? pl_block_cut(&tracer->spare, size) : tracer->spare;
}

static bool make_room_for_child(struct pl_tracer *tracer)
{
	if (tracer->children.count < tracer->children.index.capacity)
		return true;

	size_t capacity = pl_max(2 * tracer->children.count, FEWEST_CHILDREN);
	struct pl_block block = pl_tracer_take(tracer, pl_map_bytes(&tracer->children, capacity));

	if (block.memory)
		pl_map_move(&tracer->children, block.memory, capacity);
	return block.memory;
}

bool pl_tree_start(struct pl_tracer *tracer)
{
	struct pl_block block =
		pl_tracer_take(tracer, sizeof(struct pl_track) + pl_node_size(0, 0));

	if (!block.memory)
		return false;

	struct pl_block track = pl_block_cut(&block, sizeof(struct pl_track));

	tracer->current = tracer->last_node = (struct pl_node *)block.memory;
	tracer->current->offset = block.offset;
	tracer->track = (struct pl_track *)track.memory;
	*tracer->track = (struct pl_track){
		.top = block.offset,
		.magic = PL_TRACK_MAGIC,
		.tid = pl_self->tid,
		.outer_tid = pl_own_ids().tid,
		.root = block.offset,
		.began_ns = pl_now_ns(),
	};
	PL_LINK(*(pl_regions.last_track ? &pl_regions.last_track->next : &pl_regions.image->tracks),
		track.offset);
	pl_regions.last_track = tracer->track;
	pl_regions.nr_tracks++;
	return true;
}

static struct pl_node *add_child(struct pl_tracer *tracer, struct pl_node *parent,
				 struct pl_name name)
{
	size_t length = pl_min(name.length, PERFLOOM_MAX_REGION_NAME);

	if (tracer->children.count == PERFLOOM_MAX_REGIONS || !make_room_for_child(tracer))
		return NULL;

	struct pl_block block = pl_tracer_take(tracer, pl_node_size(length, tracer->nr_events));
	struct pl_node *node = (struct pl_node *)block.memory;

	if (!node)
		return NULL;
	*node = (struct pl_node){
		.hash = name.hash,
		.up = parent,
		.offset = block.offset,
		.parent = parent->offset,
		.shortest = UINT64_MAX,
		.depth = parent->depth + 1,
		.length = length,
		.cut = length < name.length,
		.detached = !(name.hash & 1),
	};
	memcpy(node->name, name.text, length);
	if (node->cut)
		pl_count_mishap(tracer, PL_NAME_CUT);
	pl_map_get(&tracer->children, name.hash + (uintptr_t)parent)->node = node;
	PL_LINK(tracer->last_node->next, node->offset);
	tracer->last_node = node;
	return node;
}

struct pl_node *pl_get_child(struct pl_tracer *tracer, struct pl_node *parent, struct pl_name name)
{
	bool too_deep = parent->depth == PERFLOOM_MAX_REGION_DEPTH;
	const struct pl_child *child = pl_find_child(tracer, parent, name.hash);

	if (child)
		return child->node;

	struct pl_node *node = too_deep ? NULL : add_child(tracer, parent, name);

	if (!node)
		pl_count_mishap(tracer, too_deep ? PL_TOO_DEEP : PL_NO_ROOM);
	return node;
}

/*
 * All processes draw on one allowance, a block at a time. What a thread leaves unused is lost
 * to the others, so the blocks shrink with what is left.
 */
static uint64_t reserve_spans(uint64_t wanted)
{
	uint64_t left = READ_ONCE(pl_arena_channel->spans_left), granted;

	do
		granted = pl_min(wanted, (left + 1023) / 1024);
	while (granted &&
	       !__atomic_compare_exchange_n(&pl_arena_channel->spans_left, &left, left - granted,
					    true, __ATOMIC_RELAXED, __ATOMIC_RELAXED));
	return granted;
}

static void add_span_block(struct pl_tracer *tracer)
{
	uint64_t count = reserve_spans(
		tracer->spans ? pl_min(2 * tracer->spans->count, MOST_SPANS) : FEWEST_SPANS);

	if (!count)
		return;

	struct pl_block block =
		pl_arena_take(sizeof(struct pl_span_block) + count * sizeof(struct pl_span));

	if (!block.memory)
		return;
	PL_LINK(*(tracer->spans ? &tracer->spans->next : &tracer->track->spans), block.offset);
	tracer->spans = (struct pl_span_block *)block.memory;
	tracer->spans_left = count;
}

struct pl_span *pl_add_span(struct pl_tracer *tracer, const struct pl_node *node, uint64_t begin)
{
	if (!tracer->spans_left)
		add_span_block(tracer);
	if (!tracer->spans_left) {
		pl_count_mishap(tracer, PL_SPAN_DROPPED);
		return NULL;
	}

	struct pl_span *span = &tracer->spans->spans[tracer->spans->count];

	*span = (struct pl_span){ node->offset, begin };
	PL_LINK(tracer->spans->count, tracer->spans->count + 1);
	tracer->spans_left--;
	return span;
}

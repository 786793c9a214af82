#include "regions/ranges.h"

#include "regions/tracer.h"

/* Under PL_LOCK_REGIONS. */
static PL_MAP(struct range {
	uint64_t key; /* its id */
	uint64_t begin;
	char *name;
}) open_ranges;
static uint64_t last_id;

uint64_t pl_range_start(const char *name)
{
	PL_KEEP_ERRNO;
	pl_autofree char *copy = pl_tracer_get() ? strdup(name) : NULL;
	PL_GUARD(PL_LOCK_REGIONS);
	struct range *range = copy ? pl_map_get(&open_ranges, ++last_id) : NULL;

	if (!range)
		return 0;
	range->name = pl_steal(&copy);
	range->begin = pl_ticks();
	return range->key;
}

/* It has no name if there is none. */
static struct range take_range(uint64_t id)
{
	PL_GUARD(PL_LOCK_REGIONS);
	struct range *found = pl_map_find(&open_ranges, id);
	struct range range = found ? *found : (struct range){ 0 };

	if (found)
		pl_map_remove(&open_ranges, found);
	return range;
}

void pl_range_stop(uint64_t id)
{
	uint64_t end = pl_ticks();
	struct range range = take_range(id);
	pl_autofree char *text = range.name;
	struct pl_tracer *tracer = pl_tracer_get();

	if (!tracer)
		return;
	if (!text) {
		pl_count_mishap(tracer, PL_BAD_END);
		return;
	}

	struct pl_name name = pl_name_of(text);
	struct pl_node *root = tracer->current;

	while (root->up)
		root = root->up;
	name.hash &= ~1ULL;

	struct pl_node *node = pl_get_child(tracer, root, name);

	if (!node)
		return;
	pl_add_call(node, node->wall.total + pl_minus(end, range.begin));
	WRITE_ONCE(node->calls, node->calls + 1);

	struct pl_span *span = tracer->on_timeline ? pl_add_span(tracer, node, range.begin) : NULL;

	if (span)
		WRITE_ONCE(span->end, end);
}

#include "regions/ranges.h"

#include <search.h>

#include "regions/tracer.h"

struct range {
	uint64_t id;
	uint64_t begin;
	char name[];
};

/* Under PL_LOCK_REGIONS. */
static void *open_ranges;
static uint64_t last_id;

static int compare_ids(const void *a, const void *b)
{
	return pl_compare(*(const uint64_t *)a, *(const uint64_t *)b);
}

uint64_t pl_range_start(const char *name)
{
	PL_KEEP_ERRNO;
	size_t size = strlen(name) + 1;
	struct range *range = pl_tracer_get() ? malloc(sizeof(*range) + size) : NULL;

	if (!range)
		return 0;

	PL_GUARD(PL_LOCK_REGIONS);

	range->id = ++last_id;
	memcpy(range->name, name, size);
	if (!tsearch(range, &open_ranges, compare_ids)) {
		free(range);
		return 0;
	}
	range->begin = pl_ticks();
	return range->id;
}

static struct range *take_range(uint64_t id)
{
	PL_GUARD(PL_LOCK_REGIONS);
	struct range **found = tfind(&id, &open_ranges, compare_ids),
		     *range = found ? *found : NULL;

	tdelete(&id, &open_ranges, compare_ids);
	return range;
}

void pl_range_stop(uint64_t id)
{
	uint64_t end = pl_ticks();
	pl_autofree struct range *range = take_range(id);
	struct pl_tracer *tracer = pl_tracer_get();

	if (!tracer)
		return;
	if (!range) {
		pl_count_mishap(tracer, PL_BAD_END);
		return;
	}

	struct pl_name name = pl_name_of(range->name);
	struct pl_node *root = tracer->current;

	while (root->up)
		root = root->up;
	name.hash &= ~1ULL;

	struct pl_node *node = pl_get_child(tracer, root, name);

	if (!node)
		return;
	WRITE_ONCE(node->wall.total, node->wall.total + pl_minus(end, range->begin));
	WRITE_ONCE(node->calls, node->calls + 1);

	struct pl_span *span = tracer->on_timeline ? pl_add_span(tracer, node, range->begin) : NULL;

	if (span)
		WRITE_ONCE(span->end, end);
}

#include "views/recursion.h"

/*
 * In depth-first order, all that a stack calls follows it in one piece. So a stack is the outermost
 * with its key if it lies beyond the piece of the last one that was.
 */
bool *pl_find_outermost(const struct pl_samples *samples, const uint32_t *keys, size_t last_key)
{
	const struct pl_stack_record *stacks = samples->stacks.items;
	uint32_t count = (uint32_t)samples->stacks.count;
	pl_autofree struct piece {
		uint32_t nr_inner, last_taken;
	} *pieces = calloc((size_t)count + 1, sizeof(*pieces));
	pl_autofree uint32_t *ids = calloc((size_t)count + 1, sizeof(*ids));
	pl_autofree uint32_t *covered = calloc(last_key + 1, sizeof(*covered));
	bool *marks = pieces && ids && covered ? calloc((size_t)count + 1, sizeof(*marks)) : NULL;

	if (!marks)
		return NULL;
	for (uint32_t id = count; id; id--)
		pieces[stacks[id - 1].parent_id].nr_inner += pieces[id].nr_inner + 1;
	for (uint32_t id = 1; id <= count; id++) {
		struct piece *parent = &pieces[stacks[id - 1].parent_id];
		uint32_t place = parent->last_taken + 1;

		parent->last_taken = place + pieces[id].nr_inner;
		pieces[id].last_taken = place;
		ids[place] = id;
	}
	for (uint32_t place = 1; place <= count; place++) {
		uint32_t id = ids[place], key = keys[id];

		marks[id] = key && place > covered[key];
		if (marks[id])
			covered[key] = place + pieces[id].nr_inner;
	}
	return marks;
}

#include "instructions/body.h"

#include "base/map.h"

#define MOST_STEPS 100000

/* The starts of the blocks, in the order in which they were found. */
typedef PL_MAP(struct { uint64_t key; }) starts;

static void free_starts(starts *all)
{
	pl_map_free(all);
}

static int compare_blocks(const void *a, const void *b)
{
	return pl_compare(((const struct pl_block *)a)->start, ((const struct pl_block *)b)->start);
}

/* Leaves the blocks in order, and disjoint. */
static void join_blocks(struct pl_body *body)
{
	struct pl_block *last = body->blocks.items;

	pl_vec_sort(&body->blocks, compare_blocks);
	pl_vec_for_each(block, &body->blocks) {
		if (block->start > last->end)
			*++last = *block;
		last->end = pl_max(last->end, block->end);
	}
	body->blocks.count = (size_t)(last - body->blocks.items) + 1;
}

int pl_find_body(const struct pl_text *text, uint64_t start, struct pl_body *body)
{
	pl_cleanup(free_starts) starts all = { 0 };
	size_t nr_steps = 0;

	if (!pl_map_get(&all, start))
		return -ENOMEM;
	for (size_t i = 0; i < all.count && nr_steps < MOST_STEPS; i++) {
		struct pl_block block = { all.items[i].key, all.items[i].key };
		struct pl_instruction last;

		do {
			last = pl_decode_at(text, block.end);
			block.end += last.size;
		} while ((last.control == PL_GOES_ON || last.control == PL_CALLS) &&
			 ++nr_steps < MOST_STEPS);
		body->is_open |= ++nr_steps >= MOST_STEPS || last.control == PL_JUMPS_ANYWHERE ||
				 last.control == PL_JUMPS_TO_FUNCTION;
		PL_TRY(pl_vec_push(&body->blocks, block));
		if ((last.control == PL_FORKS && !pl_map_get(&all, block.end)) ||
		    ((last.control == PL_FORKS || last.control == PL_JUMPS) &&
		     !pl_map_get(&all, last.target)))
			return -ENOMEM;
	}
	join_blocks(body);
	return 0;
}

static int compare_with_block(const void *address, const void *item)
{
	const struct pl_block *block = item;
	uint64_t at = *(const uint64_t *)address;

	return at < block->start ? -1 : at >= block->end;
}

bool pl_body_holds(const struct pl_body *body, uint64_t address)
{
	return bsearch(&address, body->blocks.items, body->blocks.count, sizeof(struct pl_block),
		       compare_with_block);
}

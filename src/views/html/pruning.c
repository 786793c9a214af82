#include "views/html/pruning.h"

#include <math.h>

#define PRUNED_FUNCTION "[too small]"
#define FRAMES_PER_ROW 3
/* A frame of this share is a pixel wide. It is kept even if the page then passes its limit. */
#define LARGEST_PRUNED_SHARE 0.001

struct pruning {
	struct pl_page_samples *samples;
	struct pl_call_tree old; /* only its frames */
	pl_page_sums old_sums;
	struct old_frame {
		double share;
		uint32_t id; /* that it has now; if it is pruned, that of its nearest kept caller */
		bool is_kept;
	} * frames;
	uint32_t *new_sums; /* by the old index */
	bool has_pruned;
};

static void free_pruning(struct pruning *p)
{
	pl_call_tree_free(&p->old);
	pl_map_free(&p->old_sums);
	free(p->frames);
	free(p->new_sums);
}

static bool fits(const struct pl_page_samples *samples)
{
	size_t limit = samples->tree.document->limit;

	return samples->tree.frames.count <= FRAMES_PER_ROW * limit && samples->sums.count <= limit;
}

/* The kinds of time have units of their own, so each counts by its shares. */
static void find_shares(struct pruning *p)
{
	double totals[PL_NR_SUM_KINDS] = { 0 };

	pl_vec_for_each(sum, &p->old_sums)
		totals[sum->key.kind] += (double)sum->weight;
	pl_vec_for_each(sum, &p->old_sums)
		p->frames[sum->key.frame_id].share +=
			(double)sum->weight / (totals[sum->key.kind] ?: 1);
	for (size_t id = p->old.frames.count; id; id--)
		p->frames[p->old.frames.items[id - 1].key.parent_id].share += p->frames[id].share;
}

/* Gives the new id of a sample's innermost function, or an error. */
static int move_stack(struct pruning *p, uint32_t old_id)
{
	const struct pl_tree_frame *old = &p->old.frames.items[old_id - 1];
	struct pl_call_tree *tree = &p->samples->tree;
	int id = (int)p->frames[old_id].id;

	if (p->frames[old_id].is_kept)
		return id;
	if (!p->frames[old->key.parent_id].is_kept) {
		int line_id = pl_call_tree_stand_in(tree, PRUNED_FUNCTION);

		PL_TRY(line_id);
		p->has_pruned = true;
		PL_TRY(id = pl_call_tree_frame(tree, (uint32_t)id, (uint32_t)line_id));
	}
	return pl_call_tree_frame(tree, (uint32_t)id, old->key.line_id);
}

static int move_sum(struct pruning *p, size_t index)
{
	const struct pl_page_sum *old = &p->old_sums.items[index];
	const struct pl_tree_frame *top = &p->old.frames.items[old->key.frame_id - 1];
	bool is_wait = old->key.kind == PL_SUM_OF_WAITS;
	struct pl_page_sum_key key = old->key;
	int id = move_stack(p, is_wait ? top->key.parent_id : key.frame_id);

	PL_TRY(id);
	if (is_wait)
		PL_TRY(id = pl_call_tree_frame(&p->samples->tree, (uint32_t)id, top->key.line_id));
	key.frame_id = (uint32_t)id;

	struct pl_page_sum *sum = pl_map_get(&p->samples->sums, key);

	if (!sum)
		return -ENOMEM;
	sum->count += old->count;
	sum->weight += old->weight;
	p->new_sums[index] = pl_map_id(&p->samples->sums, sum) - 1;
	return 0;
}

static int rebuild(struct pruning *p)
{
	pl_map_clear(&p->samples->tree.frames);
	pl_map_clear(&p->samples->sums);
	p->frames[0].is_kept = true;
	for (size_t id = 1; id <= p->old.frames.count; id++) {
		const struct pl_tree_frame *old = &p->old.frames.items[id - 1];
		int new_id = (int)p->frames[old->key.parent_id].id;

		p->frames[id].is_kept = p->frames[id].share >= p->samples->least_share;
		if (p->frames[id].is_kept)
			PL_TRY(new_id = pl_call_tree_frame(&p->samples->tree, (uint32_t)new_id,
							   old->key.line_id));
		p->frames[id].id = (uint32_t)new_id;
	}
	for (size_t i = 0; i < p->old_sums.count; i++)
		PL_TRY(move_sum(p, i));
	return 0;
}

int pl_prune_page_samples(struct pl_page_samples *samples)
{
	if (fits(samples))
		return 0;

	pl_cleanup(free_pruning) struct pruning p = {
		samples,
		{ .frames = samples->tree.frames },
		samples->sums,
		calloc(samples->tree.frames.count + 1, sizeof(*p.frames)),
		calloc(samples->sums.count + 1, sizeof(*p.new_sums)),
	};

	samples->tree.frames.index = samples->sums.index = (struct pl_map_index){ 0 };
	if (!p.frames || !p.new_sums)
		return pl_fail_memory();
	find_shares(&p);
	samples->least_share =
		fmin(0.25 / (double)samples->tree.document->limit, LARGEST_PRUNED_SHARE / 4);
	do {
		samples->least_share *= 4;
		PL_TRY(rebuild(&p));
	} while (!fits(samples) && 4 * samples->least_share <= LARGEST_PRUNED_SHARE);
	if (!p.has_pruned)
		samples->least_share = 0;
	pl_vec_for_each(moment, &samples->of_host.list)
		moment->sum = p.new_sums[moment->sum];
	pl_vec_for_each(moment, &samples->of_gpu.list)
		moment->sum = p.new_sums[moment->sum];
	return 0;
}

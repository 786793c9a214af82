/* The totals of functions that --exact has counted apart from the stacks. */
#include "profile/function_totals.h"

#include "base/error.h"
#include "profile/database.h"

struct total_loader {
	const struct pl_samples *samples;
	pl_sample_test *keep;
	void *data;
	/* By the id of an event: 1 plus its index among those to load, or 0. */
	size_t places[PERFLOOM_MAX_EVENTS + 1];
	bool *is_incomplete; /* by the id of a function */
	pl_function_totals *totals;
};

static int take_total(struct pl_profile *profile, void *record, void *data)
{
	struct pl_function_total_record total = *(struct pl_function_total_record *)record;
	struct total_loader *loader = data;
	struct pl_sample_record owner = { .thread_id = total.thread_id,
					  .region_id = total.region_id };

	if (!loader->places[total.event_id] ||
	    !loader->keep(&owner, &loader->samples->threads.items[total.thread_id - 1],
			  loader->data))
		return 0;
	loader->is_incomplete[total.function_id] |= total.value == PERFLOOM_UNKNOWN;
	return pl_vec_push(loader->totals,
			   (struct pl_function_total){ owner, total.function_id,
						       (uint32_t)loader->places[total.event_id] - 1,
						       total.value });
}

int pl_profile_load_function_totals(struct pl_profile *profile, const struct pl_samples *samples,
				    const struct pl_stack_events *events, pl_sample_test *keep,
				    void *data, pl_function_totals *totals)
{
	pl_autofree bool *is_incomplete = calloc(samples->functions.count + 1, sizeof(bool));
	struct total_loader loader = { samples, keep, data, { 0 }, is_incomplete, totals };

	if (!is_incomplete)
		return pl_fail_memory();
	for (size_t i = 0; i < events->count; i++)
		loader.places[events->items[i].id] = i + 1;
	/* The tool sees no call of a function where it is inlined, or is the first of a stack. */
	pl_vec_for_each(stack, &samples->stacks) {
		const struct pl_location_record *location =
			&samples->locations.items[stack->location_id - 1];

		is_incomplete[location->function_id] |= location->inlined || !stack->parent_id;
	}
	PL_TRY(pl_profile_each_row(profile, PL_TABLE_function_total, "", 0, take_total, &loader));
	for (size_t i = totals->count; i--;)
		if (is_incomplete[totals->items[i].function_id])
			pl_vec_drop(totals, i);
	return 0;
}

#include "collect/feeds/samples/tallies.h"

#include "base/error.h"

/* A wait is long from this length, or this part of the run, so that there are never many. */
#define LONG_WAIT_NS (100 * NS_PER_MS)
#define LONG_WAIT_PART 500

#define MOST_PIECES 256

void pl_tallies_free(struct pl_tallies *tallies)
{
	pl_map_free(&tallies->rows);
	pl_timeline_free(&tallies->timeline);
	pl_vec_free(&tallies->stays);
}

/* Gives 1 if the sample is a long wait or goes on with one, 0 if not, or an error. */
static int add_stay(struct pl_tallies *tallies, struct pl_tally *tally,
		    const struct pl_sample *sample)
{
	struct pl_stay *last =
		tally->last_stay ? &tallies->stays.items[tally->last_stay - 1] : NULL;
	uint64_t end_ns = sample->time_ns + sample->length_ns;

	if (sample->weight != sample->length_ns)
		return 0;
	if (last && last->row.end_ns == sample->time_ns) {
		last->row.end_ns = end_ns;
		last->has_changed = true;
		return 1;
	}
	if (sample->length_ns < pl_max(LONG_WAIT_NS, end_ns / LONG_WAIT_PART))
		return 0;
	tally->last_stay = (uint32_t)tallies->stays.count + 1;
	return pl_vec_push(&tallies->stays, (struct pl_stay){ { tally->last_stay, pl_map_id(&tallies->rows, tally), sample->time_ns, end_ns }, true }) ?:
		       1;
}

/* Cuts a sample at the bounds of slices. One that is light for its length gets fewer pieces. */
static int spread(struct pl_timeline *timeline, uint32_t id, const struct pl_sample *sample)
{
	uint64_t slices = pl_min(sample->weight / NS_PER_MS, MOST_PIECES) + 1;
	uint64_t step = pl_round_up(sample->length_ns / slices + 1, timeline->slice_ns);
	uint64_t start = sample->time_ns, end = start + sample->length_ns, given = 0;

	for (uint64_t from = start, to; from < end; from = to) {
		to = pl_min(pl_round_up(from + 1, step), end);

		uint64_t weight = pl_mul_div(sample->weight, to - start, sample->length_ns) - given;

		if (weight)
			PL_TRY(pl_timeline_add(timeline, from + (to - from) / 2, id,
					       given ? 0 : sample->count, weight));
		given += weight;
	}
	return 0;
}

int pl_tallies_add(struct pl_tallies *tallies, const struct pl_sample *sample)
{
	struct pl_tally *tally = pl_map_get(&tallies->rows, { sample->task_id, sample->node,
							      sample->region_id, sample->reason });

	if (!tally)
		return -ENOMEM;

	uint32_t id = pl_map_id(&tallies->rows, tally);

	tally->has_changed = true;
	tally->count += sample->count;
	tally->weight += sample->weight;
	if (!sample->length_ns)
		return pl_timeline_add(&tallies->timeline, sample->time_ns, id, sample->count,
				       sample->weight);

	int is_stay = add_stay(tallies, tally, sample);

	PL_TRY(is_stay);
	return is_stay ? 0 : spread(&tallies->timeline, id, sample);
}

int pl_tallies_write(struct pl_tallies *tallies, const struct pl_stack_rows *stacks,
		     struct pl_profile *profile)
{
	pl_vec_for_each(tally, &tallies->rows) {
		if (tally->has_changed)
			pl_profile_put(profile, tallies->of_waits ? PL_TABLE_wait : PL_TABLE_sample,
				       &(struct pl_sample_record){
					       pl_map_id(&tallies->rows, tally), tally->key.task_id,
					       pl_stack_rows_id(stacks, tally->key.node),
					       tally->key.region_id, tally->count, tally->weight,
					       pl_reason_name(tally->key.reason) });
		tally->has_changed = false;
	}
	pl_vec_for_each(stay, &tallies->stays) {
		if (stay->has_changed)
			pl_profile_put(profile, PL_ROW(long_wait, &stay->row));
		stay->has_changed = false;
	}
	return pl_timeline_write(&tallies->timeline, profile);
}

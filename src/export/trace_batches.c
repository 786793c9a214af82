#include "export/trace_batches.h"

#include <math.h>

#define MEASURED_PULL 1e9

/*
 * Batches that follow each other with no gap. `idle_us` is the sum of all the gaps before them, so
 * two groups overlap if the later one has less.
 */
struct batch_group {
	double idle_us;
	double pull; /* how strongly its batches hold on to their places */
	bool is_measured;
	size_t end;
};

typedef PL_VEC(struct batch_group) batch_groups;

/* Groups that overlap become one, at the mean of their places. */
static int add_group(batch_groups *groups, struct batch_group group)
{
	while (groups->count && groups->items[groups->count - 1].idle_us > group.idle_us) {
		struct batch_group earlier = groups->items[--groups->count];

		group.pull += earlier.pull;
		group.idle_us += (earlier.idle_us - group.idle_us) * earlier.pull / group.pull;
		group.is_measured |= earlier.is_measured;
	}
	return pl_vec_push(groups, group);
}

int pl_batches_place(pl_batches *batches, uint64_t from_us, uint64_t to_us)
{
	pl_autovec batch_groups groups = { 0 };
	uint64_t total_us = 0, before_us = 0, idle_us = from_us;
	size_t at = 0;

	for (size_t i = 0; i < batches->count; i++) {
		const struct pl_batch *batch = &batches->items[i];
		double start_us = batch->middle_us - (double)batch->length_us / 2;

		PL_TRY(add_group(&groups,
				 (struct batch_group){ start_us - (double)total_us,
						       batch->is_measured ? MEASURED_PULL : 1,
						       batch->is_measured, i + 1 }));
		total_us += batch->length_us;
	}
	pl_vec_for_each(group, &groups) {
		uint64_t wanted_us = (uint64_t)fmax(round(group->idle_us), 0);

		if (!group->is_measured)
			wanted_us = pl_min(wanted_us, pl_minus(to_us, total_us));
		idle_us = pl_max(idle_us, wanted_us);
		for (; at < group->end; at++) {
			batches->items[at].start_us = idle_us + before_us;
			before_us += batches->items[at].length_us;
		}
	}
	return 0;
}

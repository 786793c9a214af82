/* Asks the Valgrind tool for counts. Async-signal-safe. */
#include "base/error.h"
#include "counters/sources/exact.h"

static void hand_out(const struct pl_exact_source *self, const uint64_t *values,
		     struct pl_reading *readings)
{
	for (unsigned int i = 0; i < self->count; i++)
		readings[self->counters[i].slot] =
			(struct pl_reading){ .value = values[self->counters[i].counter] };
}

int pl_exact_source_read(struct pl_source *source, struct pl_reading *readings)
{
	uint64_t values[PL_NR_EXACT] = { 0 };

	pl_exact_request(PL_EXACT_READ, (uintptr_t)values);
	hand_out(container_of(source, struct pl_exact_source, source), values, readings);
	return 0;
}

int pl_exact_source_read_others(struct pl_source *source, struct pl_reading *readings)
{
	struct pl_exact_source *self = container_of(source, struct pl_exact_source, source);
	struct pl_exact_sum sum = { &self->others, .is_behind = READ_ONCE(source->partial) };
	uint64_t first = PERFLOOM_UNKNOWN;

	if (!pl_exact_request(PL_EXACT_READ_OTHERS, (uintptr_t)&sum))
		return pl_fail_literal(
			EIO,
			"cannot read the exact counts of other threads: perfloom has ended, or no descriptor is free");

	bool is_first = __atomic_compare_exchange_n(&self->nr_gaps, &first, sum.nr_gaps, false,
						    __ATOMIC_RELAXED, __ATOMIC_RELAXED);

	if (sum.is_behind || (!is_first && sum.nr_gaps != first))
		WRITE_ONCE(source->partial, true);
	hand_out(self, sum.counts, readings);
	return 0;
}

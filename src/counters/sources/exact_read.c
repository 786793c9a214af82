/* Asks the Valgrind tool for the calling thread's counts. Async-signal-safe. */
#include "counters/sources/exact.h"

int pl_exact_source_read(struct pl_source *source, struct pl_reading *readings)
{
	const struct pl_exact_source *self = container_of(source, struct pl_exact_source, source);
	uint64_t values[PL_NR_EXACT] = { 0 };

	pl_exact_request(PL_EXACT_READ, (uintptr_t)values);
	for (unsigned int i = 0; i < self->count; i++)
		readings[self->counters[i].slot] =
			(struct pl_reading){ .value = values[self->counters[i].counter] };
	return 0;
}

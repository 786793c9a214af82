/* Async-signal-safe. */
#include "regions/position.h"

#include "regions/tracer.h"

struct pl_ids pl_own_ids(void)
{
	static PL_TLS struct {
		unsigned int generation;
		struct pl_ids ids;
	} self;

	if (self.generation != pl_generation()) {
		pl_find_own_ids(&self.ids);
		self.generation = pl_generation();
	}
	return self.ids;
}

uint64_t pl_own_region(void)
{
	const struct pl_tracer *tracer = pl_tracer;

	return tracer->track && tracer->current->up ? tracer->current->offset : 0;
}

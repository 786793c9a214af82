#include "counters/sources/exact.h"

#include "base/error.h"

int pl_exact_source_open(const struct pl_target *target, const struct pl_request *request,
			 struct pl_source **source)
{
	static const struct pl_source_ops ops = { .read = pl_exact_source_read };
	uintptr_t mask = 0;

	if (!pl_target_is_self(target))
		return pl_fail(ENOENT,
			       "under --exact, a thread can count only its own instructions");

	struct pl_exact_source *self =
		calloc(1, sizeof(*self) + request->count * sizeof(self->counters[0]));

	if (!self)
		return pl_fail_memory();
	self->source.ops = &ops;
	self->count = request->count;
	for (unsigned int i = 0; i < request->count; i++) {
		self->counters[i].counter =
			(enum pl_exact_counter)request->wanted[i].counter->parts[0].config;
		self->counters[i].slot = request->wanted[i].slot;
		mask |= 1U << self->counters[i].counter;
	}
	pl_exact_request(PL_EXACT_ENABLE, mask);
	*source = &self->source;
	return 0;
}

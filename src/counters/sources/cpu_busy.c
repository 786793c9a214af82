#include "counters/sources/cpu_busy.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/error.h"

#define LONGEST_LINE 256

int pl_cpu_busy_source_open(const struct pl_target *target, const struct pl_request *request,
			    struct pl_source **source)
{
	static const struct pl_source_ops ops = { .read = pl_cpu_busy_read };
	size_t size = ((size_t)pl_min((uint64_t)target->id, 1 << 16) + 2) * LONGEST_LINE;
	struct pl_cpu_busy *self = calloc(1, sizeof(*self) + size);
	struct pl_reading readings[PL_MAX_COUNTERS];

	if (!self)
		return pl_fail_memory();
	self->source.ops = &ops;
	self->slot = request->wanted[0].slot;
	self->tick_ns = NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK);
	self->size = size;
	snprintf(self->label, sizeof(self->label), "\ncpu%d ", target->id);
	if (pl_cpu_busy_read(&self->source, readings) != 0) {
		free(self);
		return pl_fail(ESRCH, "there is no CPU %d", target->id);
	}
	*source = &self->source;
	return 0;
}

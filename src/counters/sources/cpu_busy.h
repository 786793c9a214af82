/* The source for the estimated cycles of a whole CPU. */
#pragma once

#include "counters/sources/source.h"

struct pl_cpu_busy {
	struct pl_source source;
	unsigned int slot;
	uint64_t tick_ns;
	char label[24]; /* of the CPU's line */
	size_t size;
	char text[];
};

int pl_cpu_busy_read(struct pl_source *source, struct pl_reading *readings);

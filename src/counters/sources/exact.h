/* The source that asks the Valgrind tool. */
#pragma once

#include "base/exact.h"
#include "counters/sources/source.h"

struct pl_exact_source {
	struct pl_source source;
	struct pl_exact_others others; /* The target, unless that is the calling thread alone. */
	uint64_t nr_gaps;	       /* at the first read, and PERFLOOM_UNKNOWN before it */
	unsigned int count;
	struct {
		enum pl_exact_counter counter;
		unsigned int slot;
	} counters[];
};

int pl_exact_source_read(struct pl_source *source, struct pl_reading *readings);
int pl_exact_source_read_others(struct pl_source *source, struct pl_reading *readings);

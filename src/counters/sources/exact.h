/* The source that asks the Valgrind tool. */
#pragma once

#include "base/exact.h"
#include "counters/sources/source.h"

struct pl_exact_source {
	struct pl_source source;
	unsigned int count;
	struct {
		enum pl_exact_counter counter;
		unsigned int slot;
	} counters[];
};

int pl_exact_source_read(struct pl_source *source, struct pl_reading *readings);

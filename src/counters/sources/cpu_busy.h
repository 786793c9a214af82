/*
 * The source that reads a CPU's busy time from /proc/stat, for an estimate of its cycles. The
 * clocks of perf_event would count its idle time too.
 */
#pragma once

#include "counters/sources/source.h"

struct pl_cpu_busy {
	struct pl_source source;
	unsigned int slot;
	uint64_t tick_ns;
	char label[24]; /* The start of the CPU's line, such as "\ncpu3 ". */
	size_t size;
	char text[]; /* Room for the file up to that line, since a read must not allocate. */
};

int pl_cpu_busy_read(struct pl_source *source, struct pl_reading *readings);

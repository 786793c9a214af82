/* The sources that need no perf_event: POSIX clocks, getrusage() and /proc. */
#pragma once

#include "counters/cputime.h"
#include "counters/sources/source.h"

struct pl_usage_source {
	struct pl_source source;
	struct pl_cputime *clock; /* Only the clock source has this. */
	pid_t tid;		  /* 0 stands for the whole process. */
	/* The next three are for the /proc source. */
	pid_t pid;
	uint64_t birth_ns;	/* Tells the target from a later task with the same id. */
	struct pl_usage latest; /* The highest figures so far, which outlast the target. */
	unsigned int count;
	struct {
		enum pl_usage_field field;
		unsigned int slot;
	} counters[];
};

extern const struct pl_source_ops pl_clock_ops, pl_usage_ops, pl_proc_ops;

/* The sources that need no perf_event: POSIX clocks, getrusage() and /proc. */
#pragma once

#include "counters/cputime.h"
#include "counters/sources/source.h"

struct pl_usage_source {
	struct pl_source source;
	struct pl_cputime *clock;
	pid_t pid;
	pid_t tid;	   /* 0 for the whole process */
	uint64_t birth_ns; /* tells the target from a later task with its id */
	struct pl_usage latest;
	unsigned int count;
	struct {
		enum pl_usage_field field;
		unsigned int slot;
	} counters[];
};

extern const struct pl_source_ops pl_clock_ops, pl_usage_ops, pl_proc_ops;

/* The source that counts with perf events. */
#pragma once

#include "counters/cputime.h"
#include "counters/perf.h"
#include "counters/sources/source.h"

/* One part of one counter, on one thread or CPU. The members of a group follow their leader. */
struct pl_perf_member {
	struct perf_event_mmap_page *page; /* for user-space reads, or NULL */
	uint64_t missed;		   /* enabled less running time, at the last full read */
	uint64_t value;			   /* see `clock` */
	unsigned int slot;
	unsigned int group_size; /* 0 unless it leads a group */
	bool keeps_time;	 /* the other parts are enabled for the same time, not for more */
	struct pl_perf_fd event;
};

struct pl_perf_source {
	struct pl_source source;
	bool mapped; /* every member has a page */
	const struct pl_cputime
		*clock; /* if all members count in the scheduler, on the calling thread */
	uint32_t seen;	/* its lock word when `value` was read; odd if it has not been */
	size_t count;
	struct pl_perf_member members[];
};

/* Async-signal-safe. */
int pl_perf_source_read(struct pl_source *source, struct pl_reading *readings);
bool pl_perf_source_peek(struct pl_source *source, uint64_t *values);
bool pl_perf_source_recall(struct pl_source *source, uint64_t *values);
int pl_perf_source_arm(struct pl_source *source, bool on);

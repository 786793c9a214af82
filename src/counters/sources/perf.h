/* The source that counts with perf events. */
#pragma once

#include "counters/cputime.h"
#include "counters/perf.h"
#include "counters/sources/source.h"
#include "counters/sources/userpage.h"

/* One part of one counter, on one thread or CPU. The members of a group follow their leader. */
struct pl_perf_member {
	struct perf_event_mmap_page *page; /* The page for reads in user space, or NULL. */
	uint64_t missed; /* The time enabled but not running, as of the last full read. */
	uint64_t value;	 /* The value that pl_perf_source_recall() remembers. */
	unsigned int slot;
	unsigned int group_size; /* It is 0 unless this member leads a group. */
	bool keeps_time; /* Its enabled time stands for all parts of its counter on the task. */
	struct pl_perf_fd event;
};

struct pl_perf_source {
	struct pl_source source;
	bool mapped; /* Every member has a page. */
	/* For pl_perf_source_recall(): the thread's clock, and its lock word at the last read. */
	const struct pl_cputime *clock;
	uint32_t seen; /* It starts odd, which no lock word at rest is. */
	size_t count;
	struct pl_perf_member members[];
};

/* The rest is async-signal-safe. */

/* Reads a member from its page. False if that fails, or if the value may need scaling. */
PL_INLINE bool pl_perf_member_peek(const struct pl_perf_member *member, uint64_t *value)
{
	struct pl_reading reading;

	if (unlikely(!pl_userpage_read(member->page, pl_read_pmc, false, &reading) ||
		     reading.enabled - reading.running != member->missed))
		return false;
	*value = reading.value;
	return true;
}

int pl_perf_source_read(struct pl_source *source, struct pl_reading *readings);
int pl_perf_source_read_as_guest(struct pl_source *source, struct pl_reading *readings);
bool pl_perf_source_peek(struct pl_source *source, uint64_t *values);
bool pl_perf_source_recall(struct pl_source *source, uint64_t *values);
int pl_perf_source_arm(struct pl_source *source, bool on);

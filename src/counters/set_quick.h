/*
 * The quickest ways to read, start and stop a set, for its own thread. They are inline, so that
 * libpapi pays for no second call. Each gives false, with the set as it was, if the general
 * function has to do the work. All are async-signal-safe.
 */
#pragma once

#include "counters/set.h"
#include "counters/sources/perf.h"

/* Whether `thread`, a field of the set, names the caller, and not its namesake before a fork. */
PL_INLINE bool pl_set_names_caller(const struct perfloom_set *set, const void *thread)
{
	return likely(thread == pl_thread_pointer()) &&
	       likely(READ_ONCE(*set->present_generation) == set->generation);
}

PL_INLINE bool pl_set_may_peek(const struct perfloom_set *set)
{
	return pl_set_names_caller(set, READ_ONCE(set->fast_reader));
}

/* Gives a counter's total from its source's. It is negative if a guest has just reset the set. */
PL_INLINE int64_t pl_tally_total(const struct pl_tally *tally, uint64_t peeked)
{
	return (int64_t)(peeked + READ_ONCE(tally->offset.value));
}

/* In a direct set, gives the value of an event from the total of its counter. */
PL_INLINE uint64_t pl_tally_value(const struct pl_tally *tally, uint64_t total)
{
	return unlikely(tally->rate) ? pl_mul_q32(total, tally->rate) : total;
}

PL_INLINE bool pl_set_peek_clock_total(struct perfloom_set *set, int64_t *total)
{
	struct pl_cputime *clock = set->clock;
	uint64_t ns;

	if (unlikely(!pl_cputime_at(clock, pl_cpu_counter(), &ns)))
		return false;
	*total = pl_tally_total(set->tallies, ns);
	return likely(*total >= 0);
}

/* For a set that has `clock`, once pl_set_may_peek() holds. */
PL_INLINE bool pl_set_peek_clock(struct perfloom_set *set, uint64_t *value)
{
	int64_t total;

	if (!pl_set_peek_clock_total(set, &total))
		return false;
	*value = pl_tally_value(set->tallies, (uint64_t)total);
	return true;
}

/* For a set that has `hardware`, once pl_set_may_peek() holds. */
PL_INLINE bool pl_set_peek_hardware(const struct perfloom_set *set, uint64_t *values)
{
	const struct pl_perf_member *member = set->hardware->members;
	size_t left = set->hardware->count;

	do {
		uint64_t peeked;

		if (!pl_perf_member_peek(member, &peeked))
			return false;

		int64_t total = pl_tally_total(&set->tallies[member->slot], peeked);

		if (unlikely(total < 0))
			return false;
		values[member++->slot] = (uint64_t)total;
	} while (--left);
	return true;
}

/* Resets and starts a stopped set whose only event is the caller's clock. */
PL_INLINE bool pl_set_restart_clock(struct perfloom_set *set)
{
	void *caller = READ_ONCE(set->clock_owner);
	uint64_t ns;

	if (!pl_set_names_caller(set, caller) ||
	    unlikely(!pl_cputime_at(set->clock, pl_cpu_counter(), &ns)))
		return false;
	WRITE_ONCE(set->tallies->offset.value, -ns);
	set->outputs->latest.value = 0;
	__atomic_store_n(&set->state, PL_SET_RUNNING, __ATOMIC_RELEASE);
	WRITE_ONCE(set->fast_reader, caller);
	return true;
}

/* Stops and reads a running set of that kind. */
PL_INLINE bool pl_set_stop_clock(struct perfloom_set *set, uint64_t *value)
{
	int64_t total;

	if (!pl_set_names_caller(set, READ_ONCE(set->clock_owner)) ||
	    !pl_set_peek_clock_total(set, &total))
		return false;
	set->tallies->total.value = (uint64_t)total;
	WRITE_ONCE(set->fast_reader, NULL);
	__atomic_store_n(&set->state, PL_SET_STOPPED, __ATOMIC_RELEASE);
	*value = pl_tally_value(set->tallies, (uint64_t)total);
	return true;
}

/* Passes an overflow on to the program's handler or its histograms. Async-signal-safe. */
#include "base/clock.h"
#include "base/exact.h"
#include "papi/core/eventset.h"
#include "papi/core/histogram.h"

/* The limit on calls that catch up, in the units of effort(): the longest tick of any kernel. */
#define MOST_CATCH_UP (10 * NS_PER_MS)

/* Gives the thread's CPU time or, under --exact where time says little, the sum of its counts. */
static uint64_t effort(void)
{
	uint64_t counts[PL_NR_EXACT] = { 0 }, sum = 0;

	if (!pl_exact_request(PL_EXACT_READ, (uintptr_t)counts))
		return pl_clock_ns(CLOCK_THREAD_CPUTIME_ID);
	for (size_t i = 0; i < PL_NR_EXACT; i++)
		sum += counts[i];
	return sum;
}

/*
 * A handler counts its calls, so it gets one for each period that the signal stands for. But a slow
 * one makes periods pass itself, so those calls may take only as long as the program has just run.
 */
static void call_handler(const struct pl_papi_set *set, const struct perfloom_overflow *overflow)
{
	static PL_TLS uint64_t returned, deadline;
	uint64_t now = effort();
	/* The events of one signal share a deadline. */
	uint64_t allowed = pl_max(now - returned, pl_minus(deadline, now));

	deadline = now + pl_min(allowed, MOST_CATCH_UP);
	for (uint64_t call = 1; call <= overflow->periods && set->running; call++) {
		set->handler(set->handle, overflow->pc, (long long)(1ULL << overflow->index),
			     overflow->context);
		if (__builtin_popcountll(call) == 1 && call < overflow->periods &&
		    effort() > deadline)
			break;
	}
	returned = effort();
}

void pl_papi_on_overflow(const struct perfloom_overflow *overflow, void *data)
{
	const struct pl_papi_set *set = data;
	const struct pl_papi_slot *slot = &set->slots.items[overflow->index];

	if (!READ_ONCE(set->in_use))
		return;
	if (slot->nr_histograms)
		pl_histograms_add(slot->histograms, slot->nr_histograms, slot->profile_flags,
				  overflow->pc, overflow->periods);
	else
		call_handler(set, overflow);
}

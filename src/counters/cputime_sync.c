/* The slow path of a read of the thread's CPU time. Async-signal-safe. */
#include "counters/cputime.h"

#define HORIZON_NS NS_PER_MS

static uint64_t restart_extrapolation(struct pl_cputime *clock)
{
	clock->horizon = 0;
	barrier();
	clock->scale = pl_tick_scale();

	/* If the thread is switched out after this load, the next read comes here again. */
	clock->seen = READ_ONCE(*clock->lock_word);
	clock->ns = pl_clock_ns(CLOCK_THREAD_CPUTIME_ID);
	clock->ticks = pl_cpu_counter();
	barrier();
	clock->horizon = (HORIZON_NS << 32) / clock->scale;
	return clock->ns;
}

uint64_t pl_cputime_sync(struct pl_cputime *clock)
{
	uint64_t ns;

	if (clock->page && !clock->syncing) {
		clock->syncing = true;
		barrier();
		ns = restart_extrapolation(clock);
		barrier();
		clock->syncing = false;
	} else {
		ns = pl_clock_ns(CLOCK_THREAD_CPUTIME_ID);
	}
	WRITE_ONCE(clock->latest, pl_max(clock->latest, ns));
	return clock->latest;
}

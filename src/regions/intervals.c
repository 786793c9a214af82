/*
 * What a mark does when it ends a long interval, in which the thread may have left its CPU, or may
 * have been sampled.
 */
#include "regions/tracer.h"

#define SMALLEST_LOG 64

static uint64_t ticks_in(uint64_t ns)
{
	return pl_mul_div(ns, 1ULL << 32, pl_tick_scale());
}

/* Both clocks as of one instant, after any system call that the CPU time takes. */
static struct pl_instant read_cpu_clock(struct pl_tracer *tracer)
{
	struct pl_instant now = { .ns = pl_cputime_read(tracer->clock) };

	now.ticks = pl_ticks();
	pl_cputime_at(tracer->clock, now.ticks, &now.ns);
	tracer->clock_synced = READ_ONCE(tracer->clock->ticks);
	return now;
}

static void set_cpu_clock(struct pl_track *track, struct pl_instant instant)
{
	WRITE_ONCE(track->cpu_clock.ticks, instant.ticks);
	WRITE_ONCE(track->cpu_clock.ns, instant.ns);
}

void pl_start_intervals(struct pl_tracer *tracer)
{
	tracer->long_ticks = ticks_in(PL_LONG_INTERVAL_NS);
	tracer->most_intervals = pl_arena_channel->most_intervals;
	set_cpu_clock(tracer->track, read_cpu_clock(tracer));
	WRITE_ONCE(tracer->track->marked, tracer->track->cpu_clock.ticks);
}

/*
 * Charges the innermost region with the time by which the CPU clock has fallen behind. That is
 * negative if the clock has caught up, as one that moves in coarse steps does.
 */
static uint64_t charge_idle_time(struct pl_tracer *tracer)
{
	struct pl_track *track = tracer->track;
	struct pl_instant now = read_cpu_clock(tracer), then = track->cpu_clock;
	int64_t idle = (int64_t)(now.ticks - then.ticks - ticks_in(pl_minus(now.ns, then.ns)));
	/*
	 * Time that a hypervisor took shows late. What this interval cannot hold waits for the
	 * next.
	 */
	uint64_t excess = idle > 0 ? pl_minus((uint64_t)idle, now.ticks - track->marked) : 0;

	WRITE_ONCE(tracer->current->idle, tracer->current->idle + idle - (int64_t)excess);
	set_cpu_clock(track, (struct pl_instant){ now.ticks - excess, now.ns });
	return now.ticks;
}

/* If it cannot grow, the oldest intervals get overwritten, and the collector sees that. */
static PL_NOINLINE void grow_log(struct pl_tracer *tracer)
{
	const struct pl_interval_log *old = tracer->log;
	uint64_t size = old ? 4 * old->size : SMALLEST_LOG,
		 end = tracer->track->intervals.nr_written;
	struct pl_block block = pl_tracer_take(tracer, sizeof(*old) + size * sizeof(old->items[0]));
	struct pl_interval_log *log = (struct pl_interval_log *)block.memory;

	if (!log) {
		tracer->most_intervals = old ? old->size : 0;
		return;
	}
	log->size = size;
	log->outgrown = tracer->track->intervals.log;
	for (uint64_t i = old ? pl_minus(end, old->size) : end; i < end; i++)
		log->items[i & (size - 1)] = old->items[i & (old->size - 1)];
	tracer->log = log;
	PL_LINK(tracer->track->intervals.log, block.offset);
}

static void log_interval(struct pl_tracer *tracer, uint64_t end)
{
	uint64_t number = tracer->track->intervals.nr_written;
	uint64_t size = tracer->log ? tracer->log->size : 0;

	/*
	 * It grows at three quarters, since the collector distrusts what is about to be
	 * overwritten.
	 */
	if (number - READ_ONCE(tracer->track->intervals.nr_spent) >= size - size / 4 &&
	    size < tracer->most_intervals)
		grow_log(tracer);
	if (!tracer->log)
		return;

	struct pl_logged_interval *item = &tracer->log->items[number & (tracer->log->size - 1)];

	WRITE_ONCE(item->end, end);
	WRITE_ONCE(item->node, tracer->current->offset);
	PL_LINK(tracer->track->intervals.nr_written, number + 1);
}

uint64_t pl_end_long_interval(struct pl_tracer *tracer, uint64_t ticks)
{
	uint64_t cpu_ns;

	/* A counter set of this thread shares the clock, and may have been the one to notice. */
	if (!pl_cputime_at(tracer->clock, ticks, &cpu_ns) ||
	    READ_ONCE(tracer->clock->ticks) != tracer->clock_synced)
		ticks = charge_idle_time(tracer);
	if (tracer->most_intervals)
		log_interval(tracer, ticks);
	return ticks;
}

/* Clocks, and ticks: the cheapest steady time that the CPU offers. */
#pragma once

#include <sys/time.h>
#include <time.h>

#include "base/arch.h"
#include "base/util.h"

#define NS_PER_US 1000ULL
#define NS_PER_MS 1000000ULL
#define NS_PER_S 1000000000ULL

static inline uint64_t pl_timespec_ns(struct timespec time)
{
	return (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_nsec;
}

static inline uint64_t pl_timeval_ns(struct timeval time)
{
	return (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_usec * NS_PER_US;
}

static inline struct timespec pl_ns_timespec(uint64_t ns)
{
	return (struct timespec){ (time_t)(ns / NS_PER_S), (long)(ns % NS_PER_S) };
}

/* For clocks that cannot fail. */
static inline uint64_t pl_clock_ns(clockid_t clock)
{
	struct timespec now = { 0 };

	clock_gettime(clock, &now);
	return pl_timespec_ns(now);
}

static inline uint64_t pl_now_ns(void)
{
	return pl_clock_ns(CLOCK_MONOTONIC);
}

/* One instant on both time scales. */
struct pl_instant {
	uint64_t ticks;
	uint64_t ns; /* CLOCK_MONOTONIC */
};

struct pl_tick_state {
	bool from_cpu; /* false if the CPU's counter is not steady: ticks are then nanoseconds */
	bool settled;  /* the scale needs no more refining */
	uint64_t scale;
	struct pl_instant origin;
};

extern struct pl_tick_state pl_tick_state PL_HIDDEN;

/* Comes before any use of ticks, and takes 30 microseconds the first time. Not thread-safe. */
void pl_ticks_init(void);

/* The rest is async-signal-safe. */

PL_INLINE uint64_t pl_ticks(void)
{
	return likely(pl_tick_state.from_cpu) ? pl_cpu_counter() : pl_now_ns();
}

struct pl_instant pl_instant_now(void);

/* Nanoseconds in a tick, for pl_mul_q32(). It grows more exact over the first 0.1 s. */
uint64_t pl_tick_scale(void);

/* The scale that two instants give. */
static inline uint64_t pl_scale_between(struct pl_instant from, struct pl_instant to)
{
	return pl_mul_div(to.ns - from.ns, 1ULL << 32, pl_max(to.ticks - from.ticks, 1));
}

/* The CPU's nominal cycles in a second, for estimates. Not thread-safe or async-signal-safe. */
uint64_t pl_nominal_hz(void);

/* Reading and stopping a set, which overflow handlers do. Async-signal-safe. */
#include "counters/set_quick.h"
#include "papi/core/eventset.h"

PL_TLS int pl_papi_started_here = PAPI_NULL;

struct pl_papi_set *pl_papi_running_set(void)
{
	struct pl_papi_set *set = pl_papi_set(pl_papi_started_here);

	return set && set->running && READ_ONCE(set->user) == gettid() ? set : NULL;
}

static int read_values(const struct pl_papi_set *set, long long *values)
{
	int err = perfloom_set_read(set->counters, (uint64_t *)values);

	if (unlikely(err == -EPERM))
		err = pl_set_read_as_guest(set->counters, (uint64_t *)values);
	if (unlikely(err))
		return pl_papi_error(pl_papi_translate(err));
	for (size_t i = 0; i < set->slots.count; i++) {
		/* A multiplexed event is unknown until it has run, and PAPI cannot say so. */
		if (unlikely(values[i] < 0))
			values[i] = 0;
		if (unlikely(set->has_offsets))
			values[i] += set->offsets[i];
	}
	return PAPI_OK;
}

/* A read that lacks a set, an array or counters. An empty set is no error. */
static PL_NOINLINE int read_without_counters(int handle, long long *values)
{
	const struct pl_papi_set *set = pl_papi_set(handle);

	if (!set || !set->settings.has_component)
		return pl_papi_error(set ? PAPI_ENOCMP : PAPI_ENOEVST);
	if (values && pl_papi_has_sensors(set))
		return pl_papi_error(pl_papi_sensors_read(set, values));
	return values && !set->slots.count ? PAPI_OK : pl_papi_error(PAPI_EINVAL);
}

static PL_NOINLINE int read_any(int handle, long long *values)
{
	const struct pl_papi_set *set = pl_papi_any_set(handle);

	return likely(set && set->counters && values) ? read_values(set, values) :
							read_without_counters(handle, values);
}

static PL_NOINLINE int read_hardware(int handle, long long *values, struct perfloom_set *counters)
{
	return pl_set_peek_hardware(counters, (uint64_t *)values) ? PAPI_OK :
								    read_any(handle, values);
}

/* This and PAPI_stop() only jump to other functions, so that they have no registers to save. */
int PAPI_read(int handle, long long *values)
{
	const struct pl_papi_set *set = pl_papi_entry(handle);
	struct perfloom_set *counters = likely(set) ? READ_ONCE(set->quick) : NULL;

	if (unlikely(!counters || !values) || !pl_set_may_peek(counters))
		return read_any(handle, values);
	if (likely(counters->clock))
		return pl_set_peek_clock(counters, (uint64_t *)values) ? PAPI_OK :
									 read_any(handle, values);
	return counters->hardware ? read_hardware(handle, values, counters) :
				    read_any(handle, values);
}

PL_INLINE void mark_stopped(struct pl_papi_set *set)
{
	set->running = false;
	if (likely(pl_papi_started_here == set->handle))
		pl_papi_started_here = PAPI_NULL;
}

static PL_NOINLINE int stop_any(int handle, long long *values)
{
	struct pl_papi_set *set = pl_papi_set(handle);

	if (!set || !set->settings.has_component)
		return pl_papi_error(set ? PAPI_ENOCMP : PAPI_ENOEVST);
	if (!set->running)
		return pl_papi_error(PAPI_ENOTRUN);
	if (pl_papi_has_sensors(set))
		return pl_papi_error(pl_papi_sensors_stop(set, values));

	int err = perfloom_set_stop(set->counters);

	/* If the set cannot be stopped from this thread, it goes on running for its own. */
	if (err == -EPERM)
		PL_TRY(pl_papi_error(pl_papi_translate(pl_set_stop_as_guest(set->counters))));
	mark_stopped(set);
	if (err && err != -EPERM)
		return pl_papi_error(pl_papi_translate(err));
	/* The last overflow handler may have emptied the set. */
	return values && set->counters ? read_values(set, values) : PAPI_OK;
}

int PAPI_stop(int handle, long long *values)
{
	struct pl_papi_set *set = pl_papi_entry(handle);
	struct perfloom_set *counters = likely(set) ? READ_ONCE(set->quick) : NULL;

	if (unlikely(!counters || !values || !set->running) ||
	    !pl_set_stop_clock(counters, (uint64_t *)values))
		return stop_any(handle, values);
	mark_stopped(set);
	return PAPI_OK;
}

int PAPI_state(int handle, int *state)
{
	const struct pl_papi_set *set = pl_papi_set(handle);

	if (!set || !state)
		return pl_papi_error(state ? PAPI_ENOEVST : PAPI_EINVAL);
	*state = (set->running ? PAPI_RUNNING : PAPI_STOPPED) |
		 (set->settings.multiplexed ? PAPI_MULTIPLEXING : 0) |
		 (set->settings.attached ? PAPI_ATTACHED : 0) |
		 (set->settings.on_cpu ? PAPI_CPU_ATTACHED : 0);
	pl_vec_for_each(slot, &set->slots)
		*state |= (slot->threshold ? PAPI_OVERFLOWING : 0) |
			  (slot->nr_histograms ? PAPI_PROFILING : 0);
	return PAPI_OK;
}

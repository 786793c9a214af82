/* Reading and stopping a set, which overflow handlers do. Async-signal-safe. */
#include "papi/core/eventset.h"

PL_TLS int pl_papi_started_here = PAPI_NULL;

struct pl_papi_set *pl_papi_running_set(void)
{
	struct pl_papi_set *set = pl_papi_set(pl_papi_started_here);

	return set && set->running && READ_ONCE(set->user) == gettid() ? set : NULL;
}

PL_INLINE int read_values(const struct pl_papi_set *set, long long *values)
{
	int err = perfloom_set_read(set->counters, (uint64_t *)values);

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

/* Gives the result of a read that lacks a set, counters or an array. An empty set is no error. */
static int read_nothing(int handle, const long long *values)
{
	const struct pl_papi_set *set = pl_papi_set(handle);

	if (!set || !set->settings.has_component)
		return pl_papi_error(set ? PAPI_ENOCMP : PAPI_ENOEVST);
	return values && !set->slots.count ? PAPI_OK : pl_papi_error(PAPI_EINVAL);
}

int PAPI_read(int handle, long long *values)
{
	const struct pl_papi_set *set = pl_papi_any_set(handle);

	return likely(set && set->counters && values) ? read_values(set, values) :
							read_nothing(handle, values);
}

int PAPI_stop(int handle, long long *values)
{
	struct pl_papi_set *set = pl_papi_set(handle);

	if (!set || !set->settings.has_component)
		return pl_papi_error(set ? PAPI_ENOCMP : PAPI_ENOEVST);
	if (!set->running)
		return pl_papi_error(PAPI_ENOTRUN);

	int err = perfloom_set_stop(set->counters);

	/* The set is another thread's. If it can be read, that thread's exit has stopped it. */
	if (err == -EPERM) {
		uint64_t last[PERFLOOM_MAX_EVENTS];

		err = perfloom_set_read(set->counters, last);
	}
	if (err == -EPERM)
		return pl_papi_error(PAPI_EPERM);
	set->running = false;
	if (pl_papi_started_here == handle)
		pl_papi_started_here = PAPI_NULL;
	if (err)
		return pl_papi_error(pl_papi_translate(err));
	/* The last overflow handler may have emptied the set. */
	return values && set->counters ? read_values(set, values) : PAPI_OK;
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

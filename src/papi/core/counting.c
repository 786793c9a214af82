/* Start, read and stop. An overflow handler may call them all, so their usual paths take no lock.
 */
#include "papi/core/codes.h"
#include "papi/core/eventset.h"

static PL_TLS int started_here = PAPI_NULL;

static bool counts_this_thread(const struct pl_papi_set *set)
{
	return !set->settings.attached && !set->settings.on_cpu;
}

struct pl_papi_set *pl_papi_running_set(void)
{
	struct pl_papi_set *set = started_here == PAPI_NULL ? NULL : pl_papi_set(started_here);

	return set && set->running && READ_ONCE(set->user) == gettid() ? set : NULL;
}

static int start_from_zero(struct pl_papi_set *set)
{
	int err = set->counters ? perfloom_set_reset(set->counters) : -EPERM;

	return err ? err : perfloom_set_start(set->counters);
}

int PAPI_start(int handle)
{
	struct pl_papi_set *set;
	int err = pl_papi_stopped_set(handle, &set);

	if (!err && !set->slots.count)
		err = set->settings.has_component ? PAPI_EINVAL : PAPI_ENOCMP;
	if (!err && counts_this_thread(set) && pl_papi_running_set())
		err = PAPI_EISRUN;
	if (err)
		return pl_papi_error(err);
	err = start_from_zero(set);
	/* Another thread has set it up. It counts the one that starts it. */
	if (err == -EPERM) {
		err = pl_papi_connect(set);
		if (err)
			return pl_papi_error(err);
		err = start_from_zero(set);
	}
	if (err)
		return pl_papi_error(pl_papi_translate(err));
	set->running = true;
	set->has_offsets = false;
	if (counts_this_thread(set))
		started_here = handle;
	return PAPI_OK;
}

PL_INLINE int read_values(const struct pl_papi_set *set, long long *values)
{
	int err = perfloom_set_read(set->counters, (uint64_t *)values);

	if (unlikely(err))
		return pl_papi_error(pl_papi_translate(err));
	for (size_t i = 0; i < set->slots.count; i++) {
		/* A multiplexed event that has not yet had a counter. PAPI has no value for
		 * unknown. */
		if (unlikely(values[i] < 0))
			values[i] = 0;
		if (unlikely(set->has_offsets))
			values[i] += set->offsets[i];
	}
	return PAPI_OK;
}

/* For a set with no counters, or for no place to put the values. An empty set has none to put. */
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

int PAPI_read_ts(int handle, long long *values, long long *cycles)
{
	int err = cycles ? PAPI_read(handle, values) : pl_papi_error(PAPI_EINVAL);

	if (!err)
		*cycles = PAPI_get_real_cyc();
	return err;
}

int PAPI_stop(int handle, long long *values)
{
	struct pl_papi_set *set = pl_papi_set(handle);

	if (!set || !set->settings.has_component)
		return pl_papi_error(set ? PAPI_ENOCMP : PAPI_ENOEVST);
	if (!set->running)
		return pl_papi_error(PAPI_ENOTRUN);

	int err = perfloom_set_stop(set->counters);

	/* The exit of its thread has stopped it, if it can be read. */
	if (err == -EPERM) {
		uint64_t last[PERFLOOM_MAX_EVENTS];

		err = perfloom_set_read(set->counters, last);
	}
	if (err == -EPERM)
		return pl_papi_error(PAPI_EPERM);
	set->running = false;
	if (started_here == handle)
		started_here = PAPI_NULL;
	if (err)
		return pl_papi_error(pl_papi_translate(err));
	/* The last overflow handler may have emptied the set. */
	return values && set->counters ? read_values(set, values) : PAPI_OK;
}

int PAPI_reset(int handle)
{
	struct pl_papi_set *set = pl_papi_set(handle);

	if (!set || !set->settings.has_component)
		return pl_papi_error(set ? PAPI_ENOCMP : PAPI_ENOEVST);
	set->has_offsets = false;

	int err = set->counters ? perfloom_set_reset(set->counters) : 0;

	return pl_papi_error(err == -EPERM && !set->running ? pl_papi_connect(set) :
							      pl_papi_translate(err));
}

int PAPI_accum(int handle, long long *values)
{
	const struct pl_papi_set *set = pl_papi_set(handle);
	long long now[PERFLOOM_MAX_EVENTS];

	if (!set || !set->counters || !values)
		return read_nothing(handle, values);

	int err = read_values(set, now);

	for (size_t i = 0; !err && i < set->slots.count; i++)
		values[i] += now[i];
	return err ? err : PAPI_reset(handle);
}

int PAPI_write(int handle, long long *values)
{
	struct pl_papi_set *set = pl_papi_set(handle);

	if (!set || !set->counters || !values)
		return read_nothing(handle, values);

	int err = PAPI_reset(handle);

	for (size_t i = 0; !err && i < set->slots.count; i++)
		set->offsets[i] = values[i];
	set->has_offsets = !err;
	return err;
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

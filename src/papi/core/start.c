/*
 * Starting and resetting a set, and the reads that are built on PAPI_read(). An overflow handler
 * may restart a set of its own thread. Only a set from another thread allocates, for new counters.
 */
#include "papi/core/eventset.h"

static bool counts_this_thread(const struct pl_papi_set *set)
{
	return !set->settings.attached && !set->settings.on_cpu;
}

static int start_from_zero(struct pl_papi_set *set)
{
	PL_TRY(set->counters ? perfloom_set_reset(set->counters) : -EPERM);
	return perfloom_set_start(set->counters);
}

static int start(int handle)
{
	struct pl_papi_set *set;

	PL_TRY(pl_papi_stopped_set(handle, &set));
	if (!set->slots.count)
		return set->settings.has_component ? PAPI_EINVAL : PAPI_ENOCMP;
	if (counts_this_thread(set) && pl_papi_running_set())
		return PAPI_EISRUN;

	int err = start_from_zero(set);

	/* Another thread has set it up, but a set counts the thread that starts it. */
	if (err == -EPERM) {
		PL_TRY(pl_papi_connect(set));
		err = start_from_zero(set);
	}
	if (err)
		return pl_papi_translate(err);
	set->running = true;
	set->has_offsets = false;
	if (counts_this_thread(set))
		pl_papi_started_here = handle;
	return PAPI_OK;
}

int PAPI_start(int handle)
{
	return pl_papi_error(start(handle));
}

int PAPI_read_ts(int handle, long long *values, long long *cycles)
{
	PL_TRY(cycles ? PAPI_read(handle, values) : pl_papi_error(PAPI_EINVAL));
	*cycles = PAPI_get_real_cyc();
	return PAPI_OK;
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

/* With nothing to count, this and PAPI_write() give what PAPI_read() gives. */
int PAPI_accum(int handle, long long *values)
{
	const struct pl_papi_set *set = pl_papi_set(handle);
	long long now[PERFLOOM_MAX_EVENTS];

	if (!set || !set->counters || !values)
		return PAPI_read(handle, values);
	PL_TRY(PAPI_read(handle, now));
	for (size_t i = 0; i < set->slots.count; i++)
		values[i] += now[i];
	return PAPI_reset(handle);
}

int PAPI_write(int handle, long long *values)
{
	struct pl_papi_set *set = pl_papi_set(handle);

	if (!set || !set->counters || !values)
		return PAPI_read(handle, values);
	PL_TRY(PAPI_reset(handle));
	for (size_t i = 0; i < set->slots.count; i++)
		set->offsets[i] = values[i];
	set->has_offsets = true;
	return PAPI_OK;
}

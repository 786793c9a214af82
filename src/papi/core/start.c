/*
 * Starting and resetting a set, and the reads that are built on PAPI_read(). An overflow handler
 * may restart a set of its own thread. Only a set from another thread allocates, for new counters.
 */
#include "counters/set_quick.h"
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

static int prepare_component(const struct pl_papi_set *set)
{
	PL_GUARD(PL_LOCK_PAPI);

	return pl_papi_component(set->settings.component)->start();
}

static int start_sensors(struct pl_papi_set *set)
{
	WRITE_ONCE(set->running, true);

	int err = prepare_component(set) ?: pl_papi_sensors_reset(set);

	WRITE_ONCE(set->running, !err);
	return err;
}

static int start(int handle)
{
	struct pl_papi_set *set;

	PL_TRY(pl_papi_stopped_set(handle, &set));
	if (!set->slots.count)
		return set->settings.has_component ? PAPI_EINVAL : PAPI_ENOCMP;
	if (pl_papi_has_sensors(set))
		return start_sensors(set);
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
	pl_papi_use_offsets(set, false);
	if (counts_this_thread(set))
		pl_papi_started_here = handle;
	return PAPI_OK;
}

static PL_NOINLINE int start_any(int handle)
{
	return pl_papi_error(start(handle));
}

int PAPI_start(int handle)
{
	struct pl_papi_set *set = pl_papi_entry(handle);
	struct perfloom_set *counters = likely(set) ? READ_ONCE(set->quick) : NULL;

	if (unlikely(!counters || set->running || pl_papi_started_here != PAPI_NULL) ||
	    !pl_set_restart_clock(counters))
		return start_any(handle);
	set->running = true;
	pl_papi_started_here = handle;
	return PAPI_OK;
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
	if (pl_papi_has_sensors(set))
		return pl_papi_error(pl_papi_sensors_reset(set));

	int err = set->counters ? perfloom_set_reset(set->counters) : 0;

	if (err == -EPERM)
		err = pl_set_reset_as_guest(set->counters);
	if (!err)
		pl_papi_use_offsets(set, false);
	return pl_papi_error(pl_papi_translate(err));
}

/* With nothing to count, this and PAPI_write() give what PAPI_read() gives. */
int PAPI_accum(int handle, long long *values)
{
	const struct pl_papi_set *set = pl_papi_set(handle);
	long long now[PERFLOOM_MAX_EVENTS];

	if (!set || !set->slots.count || !values)
		return PAPI_read(handle, values);
	PL_TRY(PAPI_read(handle, now));
	for (size_t i = 0; i < set->slots.count; i++) {
		const struct pl_papi_sensor *sensor = set->slots.items[i].sensor;

		values[i] = now[i] + (sensor && !sensor->cumulative ? 0 : values[i]);
	}
	return PAPI_reset(handle);
}

int PAPI_write(int handle, long long *values)
{
	struct pl_papi_set *set = pl_papi_set(handle);

	if (set && pl_papi_has_sensors(set) && values)
		return pl_papi_error(pl_papi_sensors_write(set, values));
	if (!set || !set->counters || !values)
		return PAPI_read(handle, values);
	PL_TRY(PAPI_reset(handle));
	for (size_t i = 0; i < set->slots.count; i++)
		set->offsets[i] = values[i];
	pl_papi_use_offsets(set, true);
	return PAPI_OK;
}

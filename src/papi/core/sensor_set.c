/*
 * The values of an event set whose component has sensors. Such a set belongs to no thread, and any
 * number may run at once. Async-signal-safe.
 */
#include "papi/core/eventset.h"

static int read_all(const struct pl_papi_set *set, long long *values)
{
	pl_vec_for_each(slot, &set->slots)
		PL_TRY(slot->sensor->read(slot->sensor, values++));
	return PAPI_OK;
}

int pl_papi_sensors_read(const struct pl_papi_set *set, long long *values)
{
	bool running = set->running;

	if (running)
		PL_TRY(read_all(set, values));
	for (size_t i = 0; i < set->slots.count; i++) {
		const struct pl_papi_slot *slot = &set->slots.items[i];

		if (!running) {
			values[i] = slot->last;
		} else if (slot->sensor->cumulative) {
			long long rise = (long long)((uint64_t)values[i] - (uint64_t)slot->origin);

			/* Another thread may have reset the set since the sensor was read. */
			values[i] = rise < 0 ? 0 : rise;
		}
	}
	return PAPI_OK;
}

int pl_papi_sensors_reset(struct pl_papi_set *set)
{
	long long now[PERFLOOM_MAX_EVENTS] = { 0 };

	if (set->running)
		PL_TRY(read_all(set, now));
	for (size_t i = 0; i < set->slots.count; i++) {
		set->slots.items[i].origin = now[i];
		set->slots.items[i].last = 0;
	}
	return PAPI_OK;
}

int pl_papi_sensors_stop(struct pl_papi_set *set, long long *values)
{
	long long now[PERFLOOM_MAX_EVENTS] = { 0 };
	int err = pl_papi_sensors_read(set, now);

	for (size_t i = 0; !err && i < set->slots.count; i++)
		set->slots.items[i].last = now[i];
	WRITE_ONCE(set->running, false);
	return err || !values ? err : pl_papi_sensors_read(set, values);
}

int pl_papi_sensors_write(const struct pl_papi_set *set, const long long *values)
{
	if (!set->running)
		return PAPI_ENOTRUN;
	for (size_t i = 0; i < set->slots.count; i++) {
		const struct pl_papi_sensor *sensor = set->slots.items[i].sensor;

		if (sensor->write)
			PL_TRY(sensor->write(sensor, values[i]));
	}
	return PAPI_OK;
}

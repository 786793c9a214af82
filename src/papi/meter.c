/* The one set a thread that the rates and the counter calls of PAPI 5 share. */
#include <pthread.h>

#include "base/clock.h"
#include "papi/hl.h"

static __thread struct pl_meter meter;
static pthread_key_t exit_key;
static bool have_exit_key;

static void stop_at_thread_exit(void *unused)
{
	pl_meter_stop();
}

static void make_exit_key(void)
{
	have_exit_key = pthread_key_create(&exit_key, stop_at_thread_exit) == 0;
}

struct pl_meter *pl_meter_running(void)
{
	if (meter.use != PL_METER_IDLE && !pl_implicit_holds(meter.set))
		meter.use = PL_METER_IDLE;
	return meter.use == PL_METER_IDLE ? NULL : &meter;
}

void pl_meter_stop(void)
{
	if (pl_meter_running())
		pl_implicit_destroy(&meter.set);
	meter.use = PL_METER_IDLE;
}

static void read_clocks(struct pl_meter_reading *reading)
{
	reading->real_ns = (long long)pl_now_ns();
	reading->cpu_ns = PAPI_get_virt_nsec();
}

int pl_meter_start(enum pl_meter_use use, const int *events, int count)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	int set;

	pl_meter_stop();
	pl_hl_stop_counting();

	int err = pl_implicit_start(&set, events, count, false);

	if (err)
		return err;
	pthread_once(&once, make_exit_key);
	if (have_exit_key)
		pthread_setspecific(exit_key, &meter);
	meter = (struct pl_meter){
		.use = use, .set = set, .count = count, .first_event = events[0]
	};
	read_clocks(&meter.origin);
	meter.last = meter.origin;
	return PAPI_OK;
}

static struct pl_meter_reading since(struct pl_meter_reading then, struct pl_meter_reading now)
{
	now.real_ns -= then.real_ns;
	now.cpu_ns -= then.cpu_ns;
	for (size_t i = 0; i < ARRAY_SIZE(now.values); i++)
		now.values[i] -= then.values[i];
	return now;
}

int pl_meter_lap(enum pl_meter_use use, const int *events, int count, struct pl_meter_reading *lap,
		 struct pl_meter_reading *total)
{
	struct pl_meter_reading now = { 0 };

	*lap = *total = now;
	if (pl_meter_running() && meter.use == PL_METER_COUNTERS)
		return pl_papi_error(PAPI_EINVAL);
	if (meter.use != use || meter.first_event != events[0])
		return pl_meter_start(use, events, count);

	int err = PAPI_read(meter.set, now.values);

	if (err)
		return err;
	read_clocks(&now);
	*lap = since(meter.last, now);
	*total = since(meter.origin, now);
	meter.last = now;
	return PAPI_OK;
}

/* Each thread has one hidden event set, shared by the rate calls and PAPI 5's counter calls. */
#include <pthread.h>

#include "base/clock.h"
#include "papi/hl/hl.h"

static __thread struct pl_rate_set own;
static pthread_key_t exit_key;
static bool have_exit_key;

static void stop_at_thread_exit(void *unused)
{
	pl_rate_set_stop();
}

static void make_exit_key(void)
{
	have_exit_key = pthread_key_create(&exit_key, stop_at_thread_exit) == 0;
}

struct pl_rate_set *pl_rate_set_running(void)
{
	if (own.use != PL_RATE_IDLE && !pl_implicit_holds(own.handle))
		own.use = PL_RATE_IDLE;
	return own.use == PL_RATE_IDLE ? NULL : &own;
}

void pl_rate_set_stop(void)
{
	if (pl_rate_set_running())
		pl_implicit_destroy(&own.handle);
	own.use = PL_RATE_IDLE;
}

static void read_clocks(struct pl_rate_reading *reading)
{
	reading->real_ns = (long long)pl_now_ns();
	reading->cpu_ns = PAPI_get_virt_nsec();
}

int pl_rate_set_start(enum pl_rate_use use, const int *events, int count)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	int set;

	pl_rate_set_stop();
	pl_hl_stop_counting();
	PL_TRY(pl_implicit_start(&set, events, count, false));
	pthread_once(&once, make_exit_key);
	if (have_exit_key)
		pthread_setspecific(exit_key, &own);
	own = (struct pl_rate_set){
		.use = use, .handle = set, .count = count, .first_event = events[0]
	};
	read_clocks(&own.origin);
	own.last = own.origin;
	return PAPI_OK;
}

static struct pl_rate_reading since(struct pl_rate_reading then, struct pl_rate_reading now)
{
	now.real_ns -= then.real_ns;
	now.cpu_ns -= then.cpu_ns;
	for (size_t i = 0; i < ARRAY_SIZE(now.values); i++)
		now.values[i] -= then.values[i];
	return now;
}

int pl_rate_set_lap(enum pl_rate_use use, const int *events, int count, struct pl_rate_reading *lap,
		    struct pl_rate_reading *total)
{
	struct pl_rate_reading now = { 0 };

	*lap = *total = now;
	if (pl_rate_set_running() && own.use == PL_RATE_COUNTERS)
		return pl_papi_error(PAPI_EINVAL);
	if (own.use != use || own.first_event != events[0])
		return pl_rate_set_start(use, events, count);
	PL_TRY(PAPI_read(own.handle, now.values));
	read_clocks(&now);
	*lap = since(own.last, now);
	*total = since(own.origin, now);
	own.last = now;
	return PAPI_OK;
}

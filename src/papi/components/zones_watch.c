/*
 * An energy counter wraps every few minutes, and two reads cannot tell one wrap from several. So a
 * thread reads the counters in between. A timer's signal would interrupt the program's sleeps.
 */
#include "base/thread.h"
#include "base/usage.h"
#include "papi/components/zones.h"
#include "papi/core/eventset.h"

#define MOST_WATTS 8000 /* It is over ten times what any zone draws. */
#define SHORTEST_PAUSE_NS (10 * NS_PER_MS)
#define LONGEST_PAUSE_NS NS_PER_S

/* The generation in which the thread runs, or 0. Under PL_LOCK_PAPI. */
static unsigned int watching;

static uint64_t pause_ns(void)
{
	uint64_t ns = LONGEST_PAUSE_NS;

	pl_vec_for_each(zone, &pl_zones)
		if (zone->range)
			ns = pl_min(ns, pl_mul_div(zone->range, NS_PER_US, MOST_WATTS));
	return pl_max(ns, SHORTEST_PAUSE_NS);
}

/* A program whose threads have all called pthread_exit() ends only when this one does. */
static bool is_last_thread(void)
{
	pid_t pid = pl_proc_own_pid();
	struct pl_task_status first;

	return pl_proc_thread(pid, pid, &first) == 0 && first.ended && first.nr_threads <= 2;
}

static bool is_needed(void)
{
	bool alone = is_last_thread();
	PL_GUARD(PL_LOCK_PAPI);

	if (alone || !pl_papi_sensors_run())
		watching = 0;
	return watching;
}

static void *watch(void *unused)
{
	struct timespec pause = pl_ns_timespec(pause_ns());
	long long total;

	do {
		nanosleep(&pause, NULL);
		pl_vec_for_each(zone, &pl_zones)
			if (zone->range)
				pl_zone_energy(zone, &total);
	} while (is_needed());
	return NULL;
}

int pl_zones_watch(void)
{
	sigset_t all, before;
	pthread_t thread;

	if (watching == pl_generation())
		return PAPI_OK;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);

	bool started = pl_start_thread(&thread, "papi-energy", watch, NULL);

	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (!started) {
		errno = EAGAIN;
		return PAPI_ESYS;
	}
	pthread_detach(thread);
	watching = pl_generation();
	return PAPI_OK;
}

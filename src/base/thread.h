/* Starting threads of our own. */
#pragma once

#include <pthread.h>
#include <sys/syscall.h>

#include "base/clock.h"

/* False if there can be no more threads, as at a limit; the caller then does the work itself. */
static inline bool pl_start_thread(pthread_t *thread, const char *name, void *(*routine)(void *),
				   void *data)
{
	pthread_attr_t attr;

	if (pthread_attr_init(&attr) != 0)
		return false;
	/* By default a stack is as large as 'ulimit -s', which jobs often set very high. */
	pthread_attr_setstacksize(&attr, 4 << 20);

	bool started = pthread_create(thread, &attr, routine, data) == 0;

	pthread_attr_destroy(&attr);
	if (started)
		pthread_setname_np(*thread, name);
	return started;
}

/* Since Linux 6.12 a thread that asks for short turns gets its CPU sooner, though for no longer. */
static inline void pl_ask_for_short_turns(void)
{
	struct {
		uint32_t size, policy;
		uint64_t flags;
		int32_t nice;
		uint32_t priority;
		uint64_t runtime, deadline, period;
	} attr = { 0 };

	if (syscall(SYS_sched_getattr, 0, &attr, sizeof(attr), 0) != 0 ||
	    attr.policy != SCHED_OTHER)
		return;
	attr.runtime = 100 * NS_PER_US;
	syscall(SYS_sched_setattr, 0, &attr, 0);
}

/* The command's own threads. */
#pragma once

#include <pthread.h>

#include "base/util.h"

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
